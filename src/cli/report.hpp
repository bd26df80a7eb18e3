#pragma once

#include "measure.hpp"

namespace cli {

/// One HTML page that needs no other file: a plot for each workload, with a bar for each runner.
std::string reportPage(const std::vector<Result>& results,
                       const std::vector<cvx::ocl::DeviceInfo>& devices);

}  // namespace cli
