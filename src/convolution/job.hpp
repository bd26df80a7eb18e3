// What the front asks of a backend. `Array` is Mat for the CPU path and UMat for a device.
#pragma once

#include "convolution/filter.hpp"
#include "convolution/plan.hpp"

namespace cv::cvx::convolution {

/// Pixels of this size and more mark missing data, and must not leak into their neighbours.
constexpr float noData = 1e20F;

/// An image that `border` continues without end. The first tap of the first output is at `origin`.
template <typename Array>
struct Source {
    Array image;
    Point origin;
    int border = BORDER_CONSTANT;
};

template <typename Array>
struct Target {
    const Filter* filter;
    Array dst;
};

/// Correlations of one source. The filters have one size, and the results one size and type.
template <typename Array>
struct Job {
    Source<Array> source;
    std::vector<Target<Array>> targets;
    int workDepth;
    double delta = 0;

    Size kernelSize() const { return targets.front().filter->size(); }
    Size outputSize() const { return targets.front().dst.size(); }

    Problem problem() const { return problem(workDepth); }

    /// As if the work were done in `depth`.
    Problem problem(int depth) const {
        Problem problem{outputSize(),
                        kernelSize(),
                        source.image.channels(),
                        source.image.depth(),
                        targets.front().dst.depth(),
                        depth};
        problem.bankSize = int(targets.size());
        problem.isSeparable = std::all_of(targets.begin(), targets.end(), [&](const auto& target) {
            return target.filter->isSeparable(depth);
        });
        return problem;
    }
};

/// Zero where the pixels of a source are missing, if it is not empty.
template <typename Array>
struct Mask {
    Array image;
    Point corner;  ///< In the source's image. Pixels beyond the mask are present.
};

/// What keeps Richardson-Lucy's ratio of observed to blurred pixels finite.
struct RatioLimits {
    double leastBlurred;  ///< The least divisor.
    double leastShare;    ///< The least divisor, as a share of the observed pixel.
    double unknownRatio;  ///< The ratio where nothing was observed.
};

}  // namespace cv::cvx::convolution
