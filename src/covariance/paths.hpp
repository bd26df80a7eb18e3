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

/// Where the CPU path writes a result: the caller's own Mat if that can be written while `inputs`
/// are read, else a new one. Empty if the output is not needed.
Mat targetFor(OutputArray output, Size size, int depth, std::initializer_list<const Mat*> inputs);

}  // namespace cv::cvx::cov
