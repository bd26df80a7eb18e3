#include "runtime/selection.hpp"

#include "runtime/inventory.hpp"
#include "runtime/selector.hpp"

#include <cstdlib>
#include <future>
#include <map>
#include <mutex>

namespace cv::cvx::runtime {
namespace {

using Binding = cv::ocl::OpenCLExecutionContext;

/// The one context and queue of each device that was ever selected.
class OpenDevices {
public:
    static OpenDevices& instance() {
        // Never destroyed: drivers may be unloaded before static destructors run.
        static auto& devices = *new OpenDevices;
        return devices;
    }

    Binding get(cl_device_id id) {
        const std::lock_guard lock(mutex_);
        Binding& binding = bindings_[id];
        if (binding.empty())
            binding = adoptOrCreate(id);
        if (first_.empty())
            first_ = binding;
        return binding;
    }

    Binding first() {
        const std::lock_guard lock(mutex_);
        return first_;
    }

private:
    static Binding adoptOrCreate(cl_device_id id) {
        const auto isOnDevice = [id](const Binding& binding) {
            return !binding.empty() && binding.getDevice().ptr() == id;
        };
        if (isOnDevice(Binding::getCurrentRef()))
            return Binding::getCurrentRef();

        // OpenCV gives new threads the oldest context, and opens the first GPU if there is none.
        // Making ours before asking keeps it from opening a GPU that nobody chose.
        cv::ocl::Context context = cv::ocl::Context::fromDevice(cv::ocl::Device::fromHandle(id));
        Binding ofNewThreads =
            std::async(std::launch::async, [] { return Binding::getCurrent(); }).get();
        if (isOnDevice(ofNewThreads))
            return ofNewThreads;
        Binding created = Binding::create(context, context.device(0));
        if (!created.getQueue().ptr())
            CV_Error(Error::OpenCLInitError, "the driver refused to create a command queue");
        return created;
    }

    std::mutex mutex_;
    std::map<cl_device_id, Binding> bindings_;
    Binding first_;
};

/// Finishes a thread's work when it ends. Drivers abort if the process exits under a running
/// kernel, and the main thread's thread_local objects go before any of a driver's statics.
class UsedQueues {
public:
    void add(const cv::ocl::Queue& queue) {
        const auto isSame = [&](const cv::ocl::Queue& used) { return used.ptr() == queue.ptr(); };
        if (std::none_of(queues_.begin(), queues_.end(), isSame))
            queues_.push_back(queue);
    }
    ~UsedQueues() {
        for (const cv::ocl::Queue& queue : queues_)
            clFinish(static_cast<cl_command_queue>(queue.ptr()));
    }

private:
    std::vector<cv::ocl::Queue> queues_;
};

thread_local bool threadHasStarted = false;
thread_local UsedQueues usedQueues;

/// Binds a private copy: setUseOpenCL sticks to a binding, and must not reach other threads.
void bindCopy(const Binding& binding, bool on) {
    if (binding.empty()) {
        Binding::getCurrentRef().release();
    } else {
        binding.cloneWithNewQueue(binding.getQueue()).bind();
        usedQueues.add(binding.getQueue());
    }
    cv::ocl::setUseOpenCL(on);
    threadHasStarted = true;
}

std::string noMatchMessage(const std::string& text, const Selector& selector) {
    const std::string head = "selector \"" + text + "\" matches no OpenCL device: ";
    if (const char* variable = disablingVariable())
        return head + variable + "=disabled switches OpenCL off. Unset that variable";
    const std::vector<ocl::DeviceInfo>& devices = inventory().devices;
    if (devices.empty())
        return head + "this machine has none. Install the OpenCL loader and your GPU's driver, " +
               "or PoCL (pocl-opencl-icd) for the CPU";
    std::string message = head + selector.whyNoMatch(devices) + ". The devices are:";
    for (const ocl::DeviceInfo& device : devices)
        message += "\n  " + device.selector + "  " + device.name + " (" + device.platform + ")";
    return message;
}

/// Gives a thread that never selected its device, where OpenCV's default leaves it without one.
void startThread() {
    threadHasStarted = true;
    if (disablingVariable() && Binding::getCurrentRef().empty())
        return cv::ocl::setUseOpenCL(false);
    if (cv::ocl::useOpenCL() || !Binding::getCurrent().empty())
        return;
    // OpenCV reads the variable too, but is stricter about letter case and spaces.
    const char* wanted = std::getenv("OPENCV_OPENCL_DEVICE");
    if (wanted && *wanted) {
        try {
            ocl::selectDevice(wanted);
        } catch (const cv::Exception& error) {
            threadHasStarted = false;
            CV_Error(error.code, "OPENCV_OPENCL_DEVICE: " + error.err);
        }
    } else if (const Binding first = OpenDevices::instance().first(); !first.empty()) {
        bindCopy(first, true);
    }
}

}  // namespace

Device* activeDevice() {
    if (!threadHasStarted)
        startThread();
    return cv::ocl::useOpenCL() ? &Device::of(Binding::getCurrentRef()) : nullptr;
}

Device& requireDevice() {
    Device* device = activeDevice();
    if (!device)
        CV_Error(Error::OpenCLInitError,
                 "no OpenCL device is selected on this thread. Call cvx::ocl::selectDevice first");
    return *device;
}

const cv::ocl::Queue& activeQueue() {
    const cv::ocl::Queue& queue = Binding::getCurrentRef().getQueue();
    usedQueues.add(queue);
    return queue;
}

}  // namespace cv::cvx::runtime

namespace cv::cvx::ocl {

DeviceInfo selectDevice(const std::string& selector) {
    const runtime::Selector parsed(selector);
    if (parsed.disables()) {
        // The context stays bound, so that its UMats can still be read.
        runtime::bindCopy(runtime::Binding::getCurrentRef(), false);
        return {};
    }
    const runtime::Inventory& all = runtime::inventory();
    const std::vector<size_t> matches = parsed.match(all.devices);
    if (matches.empty())
        CV_Error(Error::OpenCLInitError, runtime::noMatchMessage(selector, parsed));
    const DeviceInfo& device = all.devices[matches[0]];
    try {
        runtime::bindCopy(runtime::OpenDevices::instance().get(all.ids[matches[0]]), true);
    } catch (const cv::Exception& error) {
        CV_Error(Error::OpenCLInitError,
                 "selector \"" + selector + "\" names " + device.name +
                     ", but its driver cannot open it (" + error.err +
                     "). It may be out of memory, or held by another process");
    }
    return device;
}

DeviceInfo currentDevice() {
    const runtime::Device* device = runtime::activeDevice();
    return device ? device->info() : DeviceInfo{};
}

DeviceScope::DeviceScope(const std::string& selector) : wasOn_(runtime::activeDevice() != nullptr) {
    previous_ = runtime::Binding::getCurrentRef();
    selectDevice(selector);
}

DeviceScope::~DeviceScope() {
    runtime::bindCopy(previous_, wasOn_);
}

}  // namespace cv::cvx::ocl
