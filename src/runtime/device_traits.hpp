#pragma once

#include <cstddef>

namespace cv::cvx::runtime {

/// All that a planner may know of a device. Plain data, so that plans are tested without one.
struct DeviceTraits {
    bool isCpu = false;
    bool fp64 = false;
    int computeUnits = 1;
    /// NVIDIA's compute capability (90 for Hopper) where kernels may use inline PTX, else 0.
    int ptxArch = 0;
    size_t maxGroupSize = 1;
    size_t localMemory = 0;
    size_t constantMemory = 0;
    size_t maxAllocation = 0;
};

}  // namespace cv::cvx::runtime
