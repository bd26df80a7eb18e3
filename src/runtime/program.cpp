#include "runtime/program.hpp"

#include "runtime/lru_cache.hpp"
#include "runtime/sources.hpp"

namespace cv::cvx::runtime {
namespace {

struct Build {
    Program program;
    std::string error;
};

Build compile(const Device& device, const std::string& source, const std::string& options) {
    const std::string text = expandIncludes(source, "source");
    const char* data = text.c_str();
    cl_int status = CL_SUCCESS;
    cl_program handle = clCreateProgramWithSource(device.context(), 1, &data, nullptr, &status);
    check(status, "clCreateProgramWithSource");
    Program program(handle, [](cl_program p) { clReleaseProgram(p); });

    cl_device_id id = device.id();
    status = clBuildProgram(handle, 1, &id, options.c_str(), nullptr, nullptr);
    if (status == CL_BUILD_PROGRAM_FAILURE)
        return {nullptr, "the kernel does not build on " + device.info().name + ":\n" +
                             queryText(clGetProgramBuildInfo, handle, id, CL_PROGRAM_BUILD_LOG)};
    check(status, "clBuildProgram");
    return {program, {}};
}

}  // namespace

Program buildProgram(const Device& device, const std::string& source, const std::string& options) {
    static auto& builds = *new LruCache<Build>(512);
    const std::string key =
        format("%p ", static_cast<const void*>(&device)) + options + '\0' + source;
    const Build build = builds.get(key, [&] { return compile(device, source, options); });
    if (!build.program)
        CV_Error(Error::OpenCLApiCallError, build.error);
    return build.program;
}

}  // namespace cv::cvx::runtime
