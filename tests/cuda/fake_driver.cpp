// A CUDA driver for machines without one, and an OpenCL loader that can import its memory.
//
// As libcuda.so.1, it has two devices, whose memory is the host's. Work on a stream runs only when
// that stream is waited for, so a missing wait gives a wrong result. As OPENCV_OPENCL_RUNTIME, it
// passes PoCL's first two devices off as the same two GPUs, in the opposite order.
#include "device/cuda/driver.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

using namespace cv::cvx::cudriver;

namespace {

constexpr Result invalidContext = 201, notSupported = 801;
constexpr int deviceTotal = 2;
constexpr size_t unit = size_t(2) << 20, maxPitch = INT32_MAX;

struct Range {
    size_t bytes;
    int device;
};

struct State {
    std::recursive_mutex mutex;
    std::map<const char*, Range> ranges;
    std::map<Allocation, int> devicesOfFiles;
    std::map<void*, std::vector<std::function<void()>>> streams;
    size_t hostBytes = 0;
    int contexts[deviceTotal] = {0, 1};
};

State& state() {
    static auto& all = *new State;
    return all;
}

thread_local const int* contextStack[8];
thread_local int contextDepth = 0;

/// Whether FAKE_CUDA_FAILS names the function.
bool fails(const char* function) {
    const char* name = std::getenv("FAKE_CUDA_FAILS");
    return name && std::strcmp(name, function) == 0;
}

/// The device of the allocation that holds `bytes` from `address`; -1 on the host, -2 past its end.
int deviceAt(const void* address, size_t bytes) {
    const std::lock_guard lock(state().mutex);
    const auto* first = static_cast<const char*>(address);
    auto range = state().ranges.upper_bound(first);
    if (range == state().ranges.begin())
        return -1;
    --range;
    const char* end = range->first + range->second.bytes;
    return first >= end ? -1 : first + bytes > end ? -2 : range->second.device;
}

Result enqueue(void* stream, std::function<void()> work) {
    if (contextDepth == 0)
        return invalidContext;
    const std::lock_guard lock(state().mutex);
    state().streams[stream].push_back(std::move(work));
    return 0;
}

Uuid uuidFor(int device) {
    return {0xC0, 0xDA, static_cast<unsigned char>(device)};
}

template <typename Function>
Function* fromLoader(const char* name) {
    static void* const loader = dlopen("libOpenCL.so.1", RTLD_LAZY);
    return reinterpret_cast<Function*>(dlsym(loader, name));
}

cl_int answer(const void* value, size_t bytes, size_t room, void* out, size_t* written) {
    if (out && room < bytes)
        return CL_INVALID_VALUE;
    if (out)
        std::memcpy(out, value, bytes);
    if (written)
        *written = bytes;
    return CL_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter): the drivers' own names
extern "C" {

/// The bytes that were copied to or from the host.
size_t fakeHostBytes() {
    return state().hostBytes;
}

/// The allocations and mappings that are alive.
size_t fakeAllocations() {
    return state().ranges.size() + state().devicesOfFiles.size();
}

Result cuInit(unsigned) {
    return fails("cuInit") ? 100 : 0;
}

Result cuGetErrorName(Result result, const char** name) {
    *name = result == outOfMemory    ? "CUDA_ERROR_OUT_OF_MEMORY"
            : result == invalidValue ? "CUDA_ERROR_INVALID_VALUE"
            : result == notSupported ? "CUDA_ERROR_NOT_SUPPORTED"
                                     : nullptr;
    return *name ? 0 : invalidValue;
}

Result cuDeviceGetCount(int* count) {
    *count = deviceTotal;
    return 0;
}

Result cuDeviceGet(int* handle, int device) {
    *handle = device;
    return device >= 0 && device < deviceTotal ? 0 : invalidValue;
}

Result cuDeviceGetUuid(Uuid* uuid, int device) {
    *uuid = uuidFor(device);
    return 0;
}

Result cuDevicePrimaryCtxRetain(void** context, int device) {
    *context = &state().contexts[device];
    return 0;
}

Result cuCtxPushCurrent_v2(const int* context) {
    contextStack[contextDepth++] = context;
    return 0;
}

Result cuCtxPopCurrent_v2(const int** context) {
    *context = contextStack[--contextDepth];
    return 0;
}

Result cuCtxGetDevice(int* device) {
    if (contextDepth == 0)
        return invalidContext;
    *device = *contextStack[contextDepth - 1];
    return 0;
}

Result cuStreamCreate(void** stream, unsigned) {
    *stream = new char;
    return 0;
}

Result cuStreamDestroy_v2(const char* stream) {
    delete stream;
    return 0;
}

Result cuStreamSynchronize(void* stream) {
    if (contextDepth == 0 || fails("cuStreamSynchronize"))
        return invalidContext;
    const std::lock_guard lock(state().mutex);
    for (const auto& work : std::exchange(state().streams[stream], {}))
        work();
    return 0;
}

Result cuCtxSynchronize() {
    const std::lock_guard lock(state().mutex);
    for (const auto& stream : state().streams)
        if (const Result result = cuStreamSynchronize(stream.first))
            return result;
    return 0;
}

Result cuLaunchHostFunc(void* stream, void (*function)(void*), void* data) {
    return enqueue(stream, [=] { function(data); });
}

Result cuPointerGetAttribute(int* device, int, const void* address) {
    *device = deviceAt(address, 1);
    return *device < 0 ? invalidValue : 0;
}

Result cuMemcpy2DAsync_v2(const Copy2D* given, void* stream) {
    const Copy2D copy = *given;
    const auto deviceOfSide = [&](const Copy2D::Side& side) {
        return deviceAt(side.address, (copy.rows - 1) * side.pitch + copy.rowBytes);
    };
    const int least = std::min(deviceOfSide(copy.from), deviceOfSide(copy.to));
    if (least == -2 || std::max(copy.from.pitch, copy.to.pitch) > maxPitch)
        return invalidValue;
    return enqueue(stream, [=] {
        state().hostBytes += least == -1 ? copy.rows * copy.rowBytes : 0;
        for (size_t y = 0; y < copy.rows; ++y)
            std::memcpy(static_cast<char*>(const_cast<void*>(copy.to.address)) + y * copy.to.pitch,
                        static_cast<const char*>(copy.from.address) + y * copy.from.pitch,
                        copy.rowBytes);
    });
}

Result cuMemcpyAsync(void* to, const void* from, size_t bytes, void* stream) {
    Copy2D copy;
    copy.to.address = to;
    copy.from.address = from;
    copy.rowBytes = bytes;
    copy.rows = 1;
    return cuMemcpy2DAsync_v2(&copy, stream);
}

Result cuMemAlloc_v2(char** address, size_t bytes) {
    int device = 0;
    if (const Result result = cuCtxGetDevice(&device))
        return result;
    const std::lock_guard lock(state().mutex);
    *address = new char[bytes];
    state().ranges[*address] = {bytes, device};
    return 0;
}

Result cuMemFree_v2(const char* address) {
    if (contextDepth == 0)
        return invalidContext;
    const std::lock_guard lock(state().mutex);
    state().ranges.erase(address);
    delete[] address;
    return 0;
}

Result cuMemGetAllocationGranularity(size_t* bytes, const AllocationProperties*, int) {
    *bytes = unit;
    return 0;
}

Result cuMemCreate(Allocation* memory, size_t bytes, const AllocationProperties* where, Flags) {
    if (fails("cuMemCreate"))
        return outOfMemory;
    const int file = memfd_create("fake-cuda", MFD_CLOEXEC);
    if (bytes % unit != 0 || ftruncate(file, off_t(bytes)) != 0)
        return invalidValue;
    const std::lock_guard lock(state().mutex);
    state().devicesOfFiles[*memory = file] = where->device;
    return 0;
}

Result cuMemRelease(Allocation memory) {
    const std::lock_guard lock(state().mutex);
    state().devicesOfFiles.erase(memory);
    return close(int(memory));
}

Result cuMemExportToShareableHandle(int* file, Allocation memory, int, Flags) {
    if (fails("cuMemExportToShareableHandle"))
        return notSupported;
    *file = dup(int(memory));
    return 0;
}

Result cuMemAddressReserve(void** address, size_t bytes, size_t, void*, Flags) {
    *address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return 0;
}

Result cuMemAddressFree(void* address, size_t bytes) {
    return munmap(address, bytes);
}

Result cuMemMap(char* address, size_t bytes, size_t, Allocation memory, Flags) {
    const std::lock_guard lock(state().mutex);
    state().ranges[address] = {bytes, state().devicesOfFiles.at(memory)};
    return mmap(address, bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, int(memory), 0) != address;
}

Result cuMemSetAccess(void* address, size_t bytes, const Access* access, size_t) {
    return access->device != deviceAt(address, bytes) ||
           mprotect(address, bytes, PROT_READ | PROT_WRITE) != 0;
}

Result cuMemUnmap(char* address, size_t bytes) {
    const std::lock_guard lock(state().mutex);
    state().ranges.erase(address);
    return mprotect(address, bytes, PROT_NONE);
}

// The other functions of OpenCL are found in the real loader, which this library links.

/// cvx looks for the loader where this function is.
cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id* platforms, cl_uint* num_platforms) {
    return fromLoader<decltype(clGetPlatformIDs)>("clGetPlatformIDs")(num_entries, platforms,
                                                                      num_platforms);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void* param_value, size_t* param_value_size_ret) {
    auto* const real = fromLoader<decltype(clGetDeviceInfo)>("clGetDeviceInfo");
    if (param_name == CL_DEVICE_EXTENSIONS && !fails("cl_khr_external_memory")) {
        char own[8192] = {};
        if (const cl_int status = real(device, param_name, sizeof own, own, nullptr))
            return status;
        const std::string all = std::string(own) + " cl_khr_external_memory";
        return answer(all.c_str(), all.size() + 1, param_value_size, param_value,
                      param_value_size_ret);
    }
    if (param_name == 0x106A) {  // CL_DEVICE_UUID_KHR
        cl_platform_id platform = nullptr;
        cl_device_id ids[deviceTotal] = {};
        real(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr);
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, deviceTotal, ids, nullptr);
        const Uuid uuid = uuidFor(device == ids[0] ? 1 : device == ids[1] ? 0 : -1);
        return answer(&uuid, sizeof uuid, param_value_size, param_value, param_value_size_ret);
    }
    return real(device, param_name, param_value_size, param_value, param_value_size_ret);
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_ulong* properties,
                                    cl_mem_flags flags, size_t bytes, void*, cl_int* status) {
    if (fails("clCreateBufferWithProperties") || properties[0] != 0x2060) {
        *status = CL_INVALID_PROPERTY;
        return nullptr;
    }
    const int file = int(properties[1]);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    cl_mem buffer = clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, bytes, memory, status);
    using Mapping = std::pair<void*, size_t>;
    const auto unmap = [](cl_mem, void* data) {
        const auto* mapping = static_cast<Mapping*>(data);
        munmap(mapping->first, mapping->second);
        delete mapping;
    };
    clSetMemObjectDestructorCallback(buffer, unmap, new Mapping(memory, bytes));
    return buffer;
}
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter)
