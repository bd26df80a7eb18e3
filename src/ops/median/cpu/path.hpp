// The algorithms of the CPU path.
#pragma once

#include "base/simd_targets.hpp"
#include "base/tiles.hpp"
#include "ops/median/cpu/keys.hpp"
#include "ops/median/job.hpp"

namespace cv::cvx::median {

/// False unless the job is a median of 3 or 5 a side, on an image of some size without a constant
/// border.
bool runSmallMedianOnCpu(const Job<Mat>& job);
/// `network` is for a tile four outputs wide.
void runNetworkOnCpu(const Job<Mat>& job, const Network& network);
void slideHistogramsOnCpu(const Job<Mat>& job);

}  // namespace cv::cvx::median
