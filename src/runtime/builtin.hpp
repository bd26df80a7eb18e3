// How built-in operations get their kernels.
#pragma once

#include <opencv2/cvx/kernel.hpp>

#include <string>

namespace cv::cvx::runtime {

/// The -D options that specialise a kernel.
class Defines {
public:
    Defines& set(const char* name, const std::string& value) {
        text_.append(" -D ").append(name).append("=").append(value);
        return *this;
    }
    Defines& set(const char* name, const char* value) { return set(name, std::string(value)); }
    template <typename Integer>
    Defines& set(const char* name, Integer value) {
        return set(name, std::to_string(static_cast<long long>(value)));
    }
    /// Adds a build option that is not a -D.
    Defines& add(const std::string& option) {
        text_.append(" ").append(option);
        return *this;
    }
    const std::string& text() const { return text_; }

private:
    std::string text_;
};

/// The OpenCL C name of a depth from CV_8U to CV_64F: "uchar" for CV_8U.
const char* depthName(int depth);

/// Kernel `name` of kernels/`file`. Cheap after the first call with the same arguments.
ocl::Kernel builtinKernel(const char* file, const char* name, const Defines& defines);

}  // namespace cv::cvx::runtime
