// What both backends know of a correlation around missing pixels. Each correlates the values, with
// zeros for those pixels, and their presence, and divides the sums by those coverages.
#pragma once

#include "convolution/job.hpp"

namespace cv::cvx::convolution {

/// Whether no weights can cancel, and none is below `least`. Otherwise a sum in floats over those
/// that are left may lose all its digits.
template <typename Array>
bool hasSafeWeights(const Job<Array>& job, double least) {
    return std::all_of(job.targets.begin(), job.targets.end(), [=](const Target<Array>& target) {
        return target.filter->hasOneSign() && target.filter->leastWeight() >= least;
    });
}

/// The coverage up to which a quotient would magnify the error of `algorithm` beyond the bound, so
/// that the output must be summed anew. The sums are in `workDepth`, and the job needs `ownDepth`.
inline double leastCoverage(const Filter& filter, ConvolveAlgorithm algorithm, int workDepth,
                            int ownDepth) {
    // These sums have no error from the weights that meet missing pixels.
    if (algorithm == CONVOLVE_DIRECT ||
        (algorithm == CONVOLVE_SEPARABLE && filter.isSeparableTapByTap(ownDepth)))
        return 0;
    // Factors that only approximate the kernel use up the digits that doubles have to spare.
    const bool isApproximate = algorithm == CONVOLVE_SEPARABLE;
    if (workDepth > ownDepth && (!isApproximate || filter.isSeparable(workDepth)))
        return 1e-6 * filter.gain();
    return std::abs(filter.sum()) / (workDepth == CV_64F && !isApproximate ? 64 : 4);
}

}  // namespace cv::cvx::convolution
