// What the front asks of a path. `Array` is Mat for the CPU path and UMat for a device.
#pragma once

#include "device/traits.hpp"
#include "image/ring.hpp"
#include "image/source.hpp"

#include <cmath>

namespace cv::cvx::smoothing {

/// CV_64F if floats cannot hold the pixels or results, else CV_32F.
inline int workDepthOf(int srcDepth, int dstDepth) {
    const auto isWide = [](int depth) { return depth == CV_32S || depth == CV_64F; };
    return isWide(srcDepth) || isWide(dstDepth) ? CV_64F : CV_32F;
}

/// The sum of each window over `divisor`.
template <typename Array>
struct Sums {
    image::Source<Array> source;
    Size window;
    int divisor;
    Array dst;

    /// Whether the sums are integers that a float holds.
    bool fitsFloatIntegers() const {
        return source.image.depth() < CV_32F &&
               std::ldexp(window.area(), 8 * int(source.image.elemSize1())) <= 0x1p24;
    }

    /// Whether the sums must be exact, and may have more bits than a float.
    bool exceedsFloatIntegers() const {
        const bool isExact = divisor <= 1 << 16 && (divisor & (divisor - 1)) == 0;
        return source.image.depth() < CV_32F && isExact && !fitsFloatIntegers();
    }

    /// A power of two by which to multiply pixels, so that no sum overflows unless its result does.
    double weight() const {
        return source.image.depth() < CV_32F ? 1 : std::ldexp(1.0, -std::ilogb(2.0 * divisor - 1));
    }

    double scale() const { return 1 / (weight() * divisor); }
};

/// The covariance and the means of each window.
template <typename Array>
struct Moments {
    std::vector<image::Source<Array>> sources;  ///< One or two, which differ only in their pixels.
    Size window;
    Array dst;
    std::vector<Array> means;  ///< For each source; empty if it is not wanted.

    int workDepth() const { return workDepthOf(sources[0].image.depth(), dst.depth()); }
};

void runOnCpu(const Sums<Mat>& job);
void runOnCpu(const Moments<Mat>& job);
void runOnDevice(const Sums<UMat>& job, const runtime::DeviceTraits& device);
void runOnDevice(const Moments<UMat>& job, const runtime::DeviceTraits& device);

/// The Ring of a window's sum, in which each pixel counts once. Unless it `sumsDown`, its first
/// line must be given the sums of the columns.
image::Ring ringOfSums(Size window, bool sumsDown);

/// Calls `run` with tiles that cover `dst`, whose lines of `planes` stay in the cache.
void forEachHostTile(const Mat& dst, Size window, int planes, const std::function<void(Rect)>& run);

/// How a Gaussian is computed.
enum class Bell { Copy, Bytes, Convolution };
Bell planGaussian(Size window, int depth, bool isOnDevice);

/// Beyond this many weights, convolution's separable algorithm is as quick.
constexpr int longestByteBell = 23;
/// For CV_8U. The weights are symmetric, not negative, and sum to 1 in each direction.
void blurBytesOnCpu(const image::Source<Mat>& source, const Mat1f& row, const Mat1f& column,
                    const Mat& dst);

}  // namespace cv::cvx::smoothing
