#include "runtime/builtin.hpp"

#include "runtime/lru_cache.hpp"
#include "runtime/sources.hpp"

namespace cv::cvx::runtime {

const char* depthName(int depth) {
    static const char* const names[] = {"uchar", "char",  "ushort", "short",
                                        "int",   "float", "double"};
    CV_Assert(depth >= CV_8U && depth <= CV_64F);
    return names[depth];
}

ocl::Kernel builtinKernel(const char* file, const char* name, const Defines& defines) {
    // Never destroyed: drivers may be unloaded before static destructors run.
    static auto& kernels = *new LruCache<ocl::Kernel>(512);
    return kernels.get(std::string(file) + ' ' + name + defines.text(), [&] {
        return ocl::Kernel::fromFiles(builtinFiles(), file, name, defines.text());
    });
}

}  // namespace cv::cvx::runtime
