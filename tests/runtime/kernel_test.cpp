#include "support/support.hpp"

namespace {

using cv::ocl::KernelArg;
using cvx::ocl::Kernel;

const char* const addSource = R"(
kernel void add(global uchar* data, int step, int offset, int rows, int cols, int value) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < cols && y < rows)
        data[offset + y * step + x] += value;
})";

TEST(Kernel, RelaunchesOnARoiOfEachDevice) {
    const Kernel add(addSource, "add");
    cv::Mat expected = cv::Mat::zeros(8, 8, CV_8U);
    const cv::Rect roi(1, 2, 5, 3);
    expected(roi) = 6;
    for (const cvx::ocl::DeviceInfo& device : cvx::ocl::listDevices()) {
        const cvx::ocl::DeviceScope scope(device.selector);
        const cv::UMat image = support::upload(cv::Mat::zeros(8, 8, CV_8U));
        for (int value = 1; value <= 3; ++value)
            add.run(roi.size(), KernelArg::ReadWrite(image(roi)), value);
        EXPECT_TRUE(support::identical(image, expected)) << device.name;
    }
}

TEST(Kernel, ReportsABuildErrorWithItsLine) {
    const Kernel broken("#include \"common/fp64.cl\"\n\nkernel void f() { oops; }", "f");
    EXPECT_THAT(support::errorOf([&] { broken.run(1); }),
                testing::AllOf(testing::HasSubstr("oops"), testing::HasSubstr(":3:")));
}

}  // namespace
