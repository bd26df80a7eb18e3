// Converts rows between an image's depth and the work depth.
#include "convolution/cpu_simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convolution/cpu_rows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::convolution::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The compiler vectorises these loops for each instruction set, if it knows the strides.
template <typename From, typename To>
void convert(const From* HWY_RESTRICT from, size_t fromStride, To* HWY_RESTRICT to, size_t toStride,
             size_t count) {
    if (fromStride == 1 && toStride == 1)
        for (size_t i = 0; i < count; ++i)
            to[i] = To(from[i]);  // NOLINT(bugprone-signed-char-misuse): CV_8S holds numbers.
    else
        for (size_t i = 0; i < count; ++i)
            to[i * toStride] = To(from[i * fromStride]);  // NOLINT(bugprone-signed-char-misuse)
}

template <typename Pixel, typename Work>
void widenAs(const void* from, size_t stride, size_t count, void* to) {
    convert(static_cast<const Pixel*>(from), stride, static_cast<Work*>(to), 1, count);
}

template <typename Pixel, typename Work>
void narrowAs(void* from, double scale, double delta, size_t count, void* to, size_t stride) {
    const hn::CappedTag<Work, maxLanes> d;
    auto* const row = static_cast<Work*>(from);
    const auto scales = hn::Set(d, Work(scale)), deltas = hn::Set(d, Work(delta));
    const bool changes = std::is_integral_v<Pixel> || scale != 1 || delta != 0;
    for (size_t i = 0; changes && i < count; i += hn::Lanes(d)) {
        auto value = hn::MulAdd(hn::LoadU(d, row + i), scales, deltas);
        if constexpr (std::is_integral_v<Pixel>) {
            using Limits = std::numeric_limits<Pixel>;
            value = hn::Max(hn::IfThenZeroElse(hn::IsNaN(value), value),
                            hn::Set(d, Work(Limits::min())));
            value = hn::Round(hn::Min(value, hn::Set(d, Work(Limits::max()))));
        }
        hn::StoreU(value, d, row + i);
    }
    convert(row, 1, static_cast<Pixel*>(to), stride, count);
}

struct Converters {
    decltype(&widenAs<float, float>) widen;
    decltype(&narrowAs<float, float>) narrow;
};

template <typename Work, typename... Pixels>
constexpr Converters convertersOf[] = {{widenAs<Pixels, Work>, narrowAs<Pixels, Work>}...};

template <typename Work>
const Converters& convertersOfDepth(int depth) {
    return convertersOf<Work, uchar, schar, ushort, short, int, float, double>[depth];
}

void widen(int depth, bool toDouble, const void* from, size_t stride, size_t count, void* to) {
    (toDouble ? convertersOfDepth<double>(depth) : convertersOfDepth<float>(depth))
        .widen(from, stride, count, to);
}

void narrow(int depth, bool fromDouble, void* from, double scale, double delta, size_t count,
            void* to, size_t stride) {
    (fromDouble ? convertersOfDepth<double>(depth) : convertersOfDepth<float>(depth))
        .narrow(from, scale, delta, count, to, stride);
}

int floatLanes() {
    return int(hn::Lanes(hn::CappedTag<float, maxLanes>()));
}

}  // namespace cv::cvx::convolution::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::convolution {

HWY_EXPORT(widen);
HWY_EXPORT(narrow);
HWY_EXPORT(floatLanes);

template <typename Work>
void readRow(const Source<Mat>& source, Point start, int count, int channel, Work* row) {
    const Mat& image = source.image;
    const size_t perPixel = channel == allChannels ? image.channels() : 1;
    start += source.origin;
    const int y = borderInterpolate(start.y, image.rows, source.border);
    for (int done = 0, run = 0; done < count; done += run) {
        const int wanted = start.x + done, x = borderInterpolate(wanted, image.cols, source.border);
        run = x >= 0 && x == wanted ? std::min(count - done, image.cols - x) : 1;
        if (x < 0 || y < 0)
            std::fill_n(row + done * perPixel, run * perPixel, Work(0));
        else
            HWY_DYNAMIC_DISPATCH(widen)
        (image.depth(), std::is_same_v<Work, double>,
         image.ptr(y, x) + std::max(channel, 0) * image.elemSize1(), image.channels() / perPixel,
         run * perPixel, row + done * perPixel);
    }
}

template <typename Work>
void writeRow(Work* row, double scale, double delta, const Mat& dst, Point start, int count,
              int channel) {
    const size_t perPixel = channel == allChannels ? dst.channels() : 1;
    uchar* const to = dst.data + start.y * dst.step + start.x * dst.elemSize() +
                      std::max(channel, 0) * dst.elemSize1();
    HWY_DYNAMIC_DISPATCH(narrow)
    (dst.depth(), std::is_same_v<Work, double>, row, scale, delta, count * perPixel, to,
     dst.channels() / perPixel);
}

template void readRow(const Source<Mat>&, Point, int, int, float*);
template void readRow(const Source<Mat>&, Point, int, int, double*);
template void writeRow(float*, double, double, const Mat&, Point, int, int);
template void writeRow(double*, double, double, const Mat&, Point, int, int);

int vectorBytes() {
    return HWY_DYNAMIC_DISPATCH(floatLanes)() * int(sizeof(float));
}

}  // namespace cv::cvx::convolution
#endif
