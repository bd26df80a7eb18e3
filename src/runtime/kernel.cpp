#include <opencv2/cvx/kernel.hpp>

#include "runtime/profiling.hpp"
#include "runtime/program.hpp"
#include "runtime/selection.hpp"

#include <opencv2/cvx/profiling.hpp>

#include <climits>
#include <map>
#include <mutex>

namespace cv::cvx::ocl {
namespace {

using cv::ocl::KernelArg;

struct ReleaseKernel {
    void operator()(cl_kernel kernel) const { clReleaseKernel(kernel); }
};
using KernelHandle = std::unique_ptr<std::remove_pointer_t<cl_kernel>, ReleaseKernel>;

/// Sets a kernel's parameters in order, expanding UMats as cv::ocl::Kernel does.
class ArgumentWriter {
public:
    ArgumentWriter(cl_kernel kernel, const std::string& name) : kernel_(kernel), name_(name) {}

    void add(const KernelArg& arg) {
        if (!arg.m)
            return set(arg.obj, arg.sz);
        const UMat& array = *arg.m;
        addBuffer(array, arg.flags & KernelArg::WRITE_ONLY ? ACCESS_RW : ACCESS_READ);
        if (arg.flags & KernelArg::PTR_ONLY)
            return;
        const int last = array.dims - 1;
        for (int dim = 0; dim < last; ++dim)
            addInt(array.step[dim]);
        addInt(array.offset);
        if (arg.flags & KernelArg::NO_SIZE)
            return;
        for (int dim = 0; dim < last; ++dim)
            addInt(array.size[dim]);
        addInt(size_t(array.size[last]) * arg.wscale / arg.iwscale);
    }

    /// Whether the kernel touches a Mat's memory, which its owner may free or read at any time.
    bool usesHostMemory() const { return usesHostMemory_; }

private:
    void set(const void* value, size_t size) {
        if (const cl_int status = clSetKernelArg(kernel_, index_, size, value))
            runtime::throwOpenCLError(status, "setting " + describeParameter());
        ++index_;
    }

    void addBuffer(const UMat& array, AccessFlag access) {
        void* handle = array.empty() ? nullptr : array.handle(access);
        if (!handle && !array.empty())
            CV_Error(Error::OpenCLApiCallError,
                     "the UMat for " + describeParameter() +
                         " is not in device memory: it was made while OpenCL was off, or is "
                         "larger than the device can allocate");
        usesHostMemory_ |= handle && array.u->tempUMat();
        set(&handle, sizeof handle);
    }

    void addInt(size_t value) {
        if (value > INT_MAX)
            CV_Error(Error::StsOutOfRange,
                     describeParameter() + " is a step or offset beyond 2 GiB, which an int cannot "
                                           "hold. Pass the pointer alone, with 64-bit scalars");
        const int narrow = int(value);
        set(&narrow, sizeof narrow);
    }

    std::string describeParameter() const {
        return "parameter " + std::to_string(index_) + " of kernel " + name_;
    }

    cl_kernel kernel_;
    const std::string& name_;
    cl_uint index_ = 0;
    bool usesHostMemory_ = false;
};

}  // namespace

Grid::Grid(Size items) : dims(2) {
    if (items.width < 0 || items.height < 0)
        CV_Error(Error::StsBadSize, "grid has a negative size");
    global = {size_t(items.width), size_t(items.height), 1};
}

Grid::Grid(size_t items) : global{{items, 1, 1}} {}

Grid Grid::ofGroups(std::initializer_list<size_t> groups, std::initializer_list<size_t> groupSize) {
    if (groups.size() != groupSize.size() || groups.size() < 1 || groups.size() > 3)
        CV_Error(Error::StsBadSize, "groups and groupSize need the same length, from 1 to 3");
    Grid grid(0);
    grid.dims = int(groups.size());
    for (int dim = 0; dim < grid.dims; ++dim) {
        grid.local[dim] = groupSize.begin()[dim];
        grid.global[dim] = groups.begin()[dim] * grid.local[dim];
    }
    return grid;
}

struct Kernel::Impl {
    std::string source, name, options;
    /// Held from the first argument to the enqueue, as a cl_kernel stores its arguments.
    std::mutex mutex;
    std::map<const runtime::Device*, KernelHandle> built;

    cl_kernel on(const runtime::Device& device) {
        KernelHandle& kernel = built[&device];
        if (!kernel) {
            const runtime::Program program = runtime::buildProgram(device, source, options);
            cl_int status = CL_SUCCESS;
            kernel.reset(clCreateKernel(program.get(), name.c_str(), &status));
            if (status != CL_SUCCESS)
                runtime::throwOpenCLError(status, "creating kernel " + name);
        }
        return kernel.get();
    }
};

Kernel::Kernel(std::string source, std::string name, std::string options)
    : impl_(std::make_shared<Impl>()) {
    impl_->source = std::move(source);
    impl_->name = std::move(name);
    impl_->options = std::move(options);
}

void Kernel::launch(const Grid& grid, std::initializer_list<KernelArg> args) const {
    const runtime::Device& device = runtime::requireDevice();
    if (grid.global[0] == 0 || grid.global[1] == 0 || grid.global[2] == 0)
        return;
    auto* queue = static_cast<cl_command_queue>(runtime::activeQueue().ptr());

    std::unique_lock lock(impl_->mutex);
    cl_kernel kernel = impl_->on(device);
    ArgumentWriter writer(kernel, impl_->name);
    for (const KernelArg& arg : args)
        writer.add(arg);
    const size_t* local = grid.local[0] ? grid.local.data() : nullptr;
    const auto enqueue = [&](cl_command_queue on, cl_event* event) {
        if (const cl_int status = clEnqueueNDRangeKernel(
                on, kernel, grid.dims, nullptr, grid.global.data(), local, 0, nullptr, event))
            runtime::throwOpenCLError(status, "launching kernel " + impl_->name);
    };
    if (profiling())
        runtime::runProfiled(device, impl_->name, impl_->options, [&](auto on, auto& events) {
            cl_event event = nullptr;
            enqueue(on, &event);
            events.push_back(event);
        });
    else
        enqueue(queue, nullptr);
    lock.unlock();

    if (writer.usesHostMemory())
        runtime::check(clFinish(queue), "clFinish");
}

}  // namespace cv::cvx::ocl
