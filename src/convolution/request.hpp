// What the public functions share: checking their arguments, and running on either backend.
#pragma once

#include "convolution/cpu.hpp"
#include "convolution/opencl.hpp"
#include "runtime/dispatch.hpp"

namespace cv::cvx::convolution {

/// Each throws an error that names the argument, the cause and the cure.
void checkImage(InputArray src, Size kernel);
void checkDepth(int ddepth);
void checkBorder(int borderType);

/// CV_32F where that meets the error bound and keeps every integer exact, else CV_64F.
int workDepthOf(int srcDepth, int dstDepth, const Filter& filter);

struct Footprint {
    Rect outputs;  ///< Where the first output's first tap lies in src, and the result's size.
    int type;
};

/// Checks a call of convolve, without running it.
Footprint checkedFootprint(InputArray src, InputArray mask, const Filter::Shared& filter,
                           const ConvolveOptions& options);

/// Calls `run` with the backend that serves `src`. It returns the name of its algorithm.
template <typename Run>
void onBackend(InputArray src, const Run& run) {
    runtime::dispatch(
        src.isUMat(),
        [&](const runtime::DeviceTraits& device) { return run(DeviceBackend(device)); },
        [&] { return run(HostBackend()); });
}

}  // namespace cv::cvx::convolution
