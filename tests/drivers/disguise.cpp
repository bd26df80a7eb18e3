// Makes the devices of any OpenCV program look, and behave, like those that we cannot try. Load it
// with LD_PRELOAD, and list the traits in CVX_DISGUISE:
//   gpu           is a laptop's GPU, with groups of 256 items and 64 KB of local memory; one with
//                 many registers, unless it has no-fp64
//   no-fp64       has no doubles, and refuses a program that uses one
//   no-denormals  flushes denormal floats to zero
//   small         has 16 KB of local memory, and refuses to run any kernel in groups of over 64
//   intel         has Intel's name and memory of its own, for which OpenCV pools buffers
//   idle          accepts every launch, and runs none
//   strict        takes a warning in one of cvx's programs for an error
// If CVX_SAVE_PROGRAMS names a folder, cvx's programs are also written there, with their options.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

namespace {

constexpr size_t deviceGroupSize = 256, kernelGroupSize = 64;
constexpr cl_uint nvidiaId = 0x10de;

bool has(const std::string& trait) {
    const char* traits = std::getenv("CVX_DISGUISE");
    return traits && (',' + std::string(traits) + ',').find(',' + trait + ',') != std::string::npos;
}

void* loaderFunction(const char* name) {
    static void* const loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    return dlsym(loader, name);
}
#define REAL(function) reinterpret_cast<decltype(&(function))>(loaderFunction(#function))

template <typename Query, typename... Keys>
std::string textOf(Query query, Keys... keys) {
    size_t size = 0;
    query(keys..., 0, nullptr, &size);
    std::string text(size + 1, '\0');
    query(keys..., size, text.data(), nullptr);
    return text.erase(text.find('\0'));
}

/// Where a query's answer goes.
struct Answer {
    size_t room;
    void* value;
    size_t* size;

    cl_int bytes(const void* answer, size_t count) const {
        if (value && room < count)
            return CL_INVALID_VALUE;
        if (value)
            std::memcpy(value, answer, count);
        if (size)
            *size = count;
        return CL_SUCCESS;
    }
    cl_int text(const std::string& answer) const {
        return bytes(answer.c_str(), answer.size() + 1);
    }
    template <typename T>
    cl_int operator()(T answer) const {
        return bytes(&answer, sizeof answer);
    }
};

cl_int deviceInfo(cl_device_id id, cl_device_info key, size_t room, void* value, size_t* size) {
    const Answer answer{room, value, size};
    if (key == CL_DEVICE_TYPE && has("gpu"))
        return answer(cl_device_type(CL_DEVICE_TYPE_GPU));
    if (key == CL_DEVICE_DOUBLE_FP_CONFIG && has("no-fp64"))
        return answer(cl_device_fp_config(0));
    if (key == CL_DEVICE_EXTENSIONS && has("no-fp64")) {
        std::string extensions = textOf(REAL(clGetDeviceInfo), id, key);
        if (const size_t place = extensions.find("cl_khr_fp64"); place != std::string::npos)
            extensions.erase(place, std::strlen("cl_khr_fp64"));
        return answer.text(extensions);
    }
    if (key == CL_DEVICE_SINGLE_FP_CONFIG && has("no-denormals"))
        return answer(cl_device_fp_config(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN | CL_FP_FMA));
    if (key == CL_DEVICE_MAX_WORK_GROUP_SIZE && has("gpu"))
        return answer(deviceGroupSize);
    if (key == CL_DEVICE_LOCAL_MEM_SIZE && (has("gpu") || has("small")))
        return answer(cl_ulong(has("small") ? 16384 : 65536));
    if (key == CL_DEVICE_VENDOR_ID && has("gpu") && !has("no-fp64"))
        return answer(nvidiaId);
    if (key == CL_DEVICE_VENDOR && has("intel"))
        return answer.text("Intel(R) Corporation");
    if (key == CL_DEVICE_HOST_UNIFIED_MEMORY && has("intel"))
        return answer(cl_bool(CL_FALSE));
    return REAL(clGetDeviceInfo)(id, key, room, value, size);
}

cl_int groupInfo(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info key, size_t room,
                 void* value, size_t* size) {
    if (key == CL_KERNEL_WORK_GROUP_SIZE && has("small"))
        return Answer{room, value, size}(kernelGroupSize);
    return REAL(clGetKernelWorkGroupInfo)(kernel, id, key, room, value, size);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dims, const size_t* offset,
              const size_t* global, const size_t* group, cl_uint waitCount, const cl_event* waits,
              cl_event* event) {
    size_t items = 1;
    for (cl_uint dim = 0; group && dim < dims; ++dim)
        items *= group[dim];
    if (items > kernelGroupSize && has("small"))
        return CL_INVALID_WORK_GROUP_SIZE;
    if (has("idle"))
        return REAL(clEnqueueMarkerWithWaitList)(queue, waitCount, waits, event);
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dims, offset, global, group, waitCount,
                                        waits, event);
}

cl_program createProgram(cl_context context, cl_uint count, const char** texts,
                         const size_t* lengths, cl_int* status) {
    std::string source;
    if (has("no-fp64")) {
        source = "#undef cl_khr_fp64\n";
        for (const std::string width : {"", "2", "3", "4", "8", "16"})
            source += "#define double" + width + " this_device_has_no_fp64\n";
    }
    for (cl_uint i = 0; i < count; ++i)
        source.append(texts[i], lengths && lengths[i] ? lengths[i] : std::strlen(texts[i]));
    const char* text = source.c_str();
    return REAL(clCreateProgramWithSource)(context, 1, &text, nullptr, status);
}

/// The first line of the file is a comment with the options.
void save(const std::string& folder, cl_program program, const std::string& options) {
    const std::string text =
        "// " + options + '\n' + textOf(REAL(clGetProgramInfo), program, CL_PROGRAM_SOURCE);
    std::ofstream(folder + '/' + std::to_string(std::hash<std::string>()(text)) + ".cl") << text;
}

cl_int build(cl_program program, cl_uint count, const cl_device_id* ids, const char* givenOptions,
             void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
    std::string options = givenOptions ? givenOptions : "";
    const bool isOurs = options.find("-cl-kernel-arg-info") != std::string::npos;
    if (const char* folder = std::getenv("CVX_SAVE_PROGRAMS"); folder && isOurs)
        save(folder, program, options);
    if (has("no-denormals"))
        options += " -cl-denorms-are-zero";
    if (has("strict") && isOurs)
        options += " -Werror";
    return REAL(clBuildProgram)(program, count, ids, options.c_str(), notify, data);
}

/// OpenCV and cvx call OpenCL through these pointers. A program without OpenCV is left alone.
template <typename Function>
void replace(const char* pointer, Function* function) {
    if (void* place = dlsym(RTLD_DEFAULT, pointer))
        *static_cast<Function**>(place) = function;
}

[[maybe_unused]] const bool isInstalled = [] {
    replace("clGetDeviceInfo_pfn", deviceInfo);
    replace("clGetKernelWorkGroupInfo_pfn", groupInfo);
    replace("clEnqueueNDRangeKernel_pfn", launch);
    replace("clCreateProgramWithSource_pfn", createProgram);
    replace("clBuildProgram_pfn", build);
    return true;
}();

}  // namespace
