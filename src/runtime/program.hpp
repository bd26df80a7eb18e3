#pragma once

#include "runtime/device.hpp"

#include <memory>
#include <string>

namespace cv::cvx::runtime {

using Program = std::shared_ptr<std::remove_pointer_t<cl_program>>;

/// `source`, built for `device`. Recent programs are kept, and so are recent build errors, which
/// are thrown as a cv::Exception with the compiler's log.
Program buildProgram(const Device& device, const std::string& source, const std::string& options);

}  // namespace cv::cvx::runtime
