// The two ways to run a valid request whose operands have one depth. Each returns the name of its
// algorithm.
#pragma once

#include "covariance/request.hpp"
#include "runtime/device_traits.hpp"

#include <string>

namespace cv::cvx::cov {

std::string runOnDevice(const Request& request, const runtime::DeviceTraits& traits,
                        WeightTotals& totals);

std::string runOnCpu(const Request& request, WeightTotals& totals);

}  // namespace cv::cvx::cov
