// The .cl files that are compiled into the library.
#pragma once

#include <map>
#include <string>

namespace cv::cvx::runtime {

/// Every file of kernels/, by its path below that folder.
const std::map<std::string, std::string>& builtinFiles();

/// `source` with each `#include "path"` of a built-in file replaced by that file. #line directives
/// keep the compiler's messages pointing at the file and line that a person would edit.
std::string expandIncludes(const std::string& source, const std::string& name);

}  // namespace cv::cvx::runtime
