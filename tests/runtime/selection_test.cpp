#include "support/support.hpp"

#include <future>

namespace {

using namespace cvx::ocl;
using testing::HasSubstr;

template <typename Function>
auto onNewThread(Function function) {
    return std::async(std::launch::async, function).get();
}

void* boundContext() {
    return cv::ocl::Context::getDefault().ptr();
}

TEST(Selection, MovesStockOpenCVToEachDevice) {
    for (const DeviceInfo& device : listDevices()) {
        const DeviceScope scope(device.selector);
        EXPECT_EQ(currentDevice().selector, device.selector);
        EXPECT_TRUE(cv::ocl::useOpenCL());
        EXPECT_THAT(cv::ocl::Device::getDefault().name(), HasSubstr(device.name));
    }
}

TEST(Selection, KeepsOneContextWhateverTheSpelling) {
    const DeviceInfo device = currentDevice();
    void* context = boundContext();
    const DeviceScope scope(" " + device.selector + " ");
    EXPECT_EQ(boundContext(), context);
    EXPECT_EQ(onNewThread([&] { return selectDevice(device.selector), boundContext(); }), context);
}

TEST(Selection, ThatFailsListsTheDevicesAndChangesNothing) {
    const DeviceInfo before = currentDevice();
    const std::string message = support::errorOf([] { selectDevice("::no such device"); });
    for (const DeviceInfo& device : listDevices())
        EXPECT_THAT(message, HasSubstr(device.selector + "  " + device.name));
    EXPECT_EQ(currentDevice().selector, before.selector);
}

TEST(Selection, ScopesNestAndRestore) {
    const std::string outer = currentDevice().selector;
    {
        const DeviceScope off("disabled");
        {
            const DeviceScope on(listDevices().back().selector);
            EXPECT_TRUE(cv::ocl::useOpenCL());
        }
        EXPECT_EQ(currentDevice().selector, "disabled");
        EXPECT_FALSE(cv::ocl::useOpenCL());
    }
    EXPECT_EQ(currentDevice().selector, outer);
}

TEST(Selection, ScopeRestoresAQueueBoundByHand) {
    const DeviceScope outer(currentDevice().selector);
    cv::ocl::OpenCLExecutionContext::getCurrent().cloneWithNewQueue().bind();
    void* queue = cv::ocl::Queue::getDefault().ptr();
    { const DeviceScope inner(listDevices().back().selector); }
    EXPECT_EQ(cv::ocl::Queue::getDefault().ptr(), queue);
}

TEST(Selection, IsPerThreadAndNewThreadsStartOnTheFirstDeviceUsed) {
    const std::string first = currentDevice().selector;
    void* queue = cv::ocl::Queue::getDefault().ptr();
    const DeviceScope scope("disabled");
    EXPECT_EQ(onNewThread([] { return currentDevice().selector; }), first);
    EXPECT_EQ(onNewThread([] { return cv::ocl::Queue::getDefault().ptr(); }), queue);
    onNewThread([] { return selectDevice(listDevices().back().selector); });
    EXPECT_EQ(currentDevice().selector, "disabled");
}

}  // namespace
