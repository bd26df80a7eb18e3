// One erosion or dilation, which is all that the front asks of a path.
#pragma once

#include "device/traits.hpp"
#include "image/source.hpp"

namespace cv::cvx::morphology {

/// A structuring element, without empty margins.
struct Element {
    Size size;
    Point anchor;  ///< It may lie outside.
    Mat mask{};    ///< CV_8UC1, or empty for a rectangle.
};

/// What is stored, of a result r and the pixel o of another image: r, r - o, o - r, o & ~r or ~r.
enum class Combination { Alone, MinusOther, FromOther, ClearsOther, Inverted };

/// `Array` is Mat for the CPU path and UMat for a device.
template <typename Array>
struct Pass {
    image::Source<Array> source;
    const Element& element;
    bool erodes;
    Array dst;
    Combination combination;
    Array other;  ///< It may be `dst`.

    /// The bits in which a positive pixel differs from its key. Keys are unsigned integers, of
    /// which the pass wants the largest; see kernels/morphology/keys.cl.
    uint64 flip() const {
        const uint64 sign = uint64(1) << (8 * dst.elemSize1() - 1);
        const bool isSigned = dst.depth() != CV_8U && dst.depth() != CV_16U;
        return (isSigned ? sign : 0) ^ (erodes ? 2 * sign - 1 : 0);
    }
};

/// Each returns the name of its algorithm.
const char* runOnCpu(const Pass<Mat>& pass);
const char* runOnDevice(const Pass<UMat>& pass, const runtime::DeviceTraits& device);

/// Runs two passes by bands of rows, so that the image between them stays in the cache. That is the
/// `dst` of the first and the source of the second, which are given empty. Null if it does not pay.
const char* runInBands(const Pass<Mat>& first, const Pass<Mat>& second);

}  // namespace cv::cvx::morphology
