// A Gaussian of bytes on the CPU, which adds two of them before it weighs them.
#include "arrays/host_scratch.hpp"
#include "base/tiles.hpp"
#include "image/rows.hpp"
#include "ops/smoothing/job.hpp"

#define CVX_SIMD_SOURCE "ops/smoothing/cpu_gaussian.cpp"
#include "base/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::smoothing::HWY_NAMESPACE {

using namespace cvx::vectors::HWY_NAMESPACE;
using namespace image;

/// Calls `run` with the number of weights beside the centre, as a constant if it is small.
template <typename Run>
HWY_INLINE void withRadius(const Mat1f& weights, const Run& run) {
    switch (const int radius = int(weights.total()) / 2) {
    case 1:
        return run(std::integral_constant<int, 1>());
    case 2:
        return run(std::integral_constant<int, 2>());
    case 3:
        return run(std::integral_constant<int, 3>());
    default:
        return run(radius);
    }
}

/// The rows of `pixels` and `line` may be read and written to the end of a vector.
void blurBytes(const Mat& pixels, const Mat1f& row, const Mat1f& column, float* HWY_RESTRICT line,
               Mat dst) {
    const Tag<float> d;
    const Tag<int> ints;
    const hn::Rebind<uchar, Tag<float>> bytes;
    const ptrdiff_t step = ptrdiff_t(pixels.step[0]), channels = dst.channels();
    const ptrdiff_t lanes = ptrdiff_t(hn::Lanes(d)), width = dst.cols * channels;
    for (int y = 0; y < dst.rows; ++y) {
        withRadius(column, [&](auto radius) HWY_ATTR {
            float weights[longestByteBell / 2 + 1];
            std::copy_n(column[0] + radius, radius + 1, weights);
            const uchar* from = pixels.ptr(y + radius);
            for (float *to = line, *const end = to + pixels.cols * channels; to < end;
                 to += lanes, from += lanes) {
                auto sum = hn::Mul(load(d, from), hn::Set(d, weights[0]));
                for (int i = 1; i <= radius; ++i) {
                    const auto pair =
                        hn::Add(load(ints, from - i * step), load(ints, from + i * step));
                    sum = hn::MulAdd(hn::ConvertTo(d, pair), hn::Set(d, weights[i]), sum);
                }
                hn::Store(sum, d, to);
            }
        });
        withRadius(row, [&](auto radius) HWY_ATTR {
            float weights[longestByteBell / 2 + 1];
            std::copy_n(row[0] + radius, radius + 1, weights);
            const auto blurred = [&, first = line + radius * channels](ptrdiff_t x) HWY_ATTR {
                const float* const from = first + x;
                auto sum = hn::Mul(hn::LoadU(d, from), hn::Set(d, weights[0]));
                for (int i = 1; i <= radius; ++i)
                    sum = hn::MulAdd(hn::Add(hn::LoadU(d, from - i * channels),
                                             hn::LoadU(d, from + i * channels)),
                                     hn::Set(d, weights[i]), sum);
                // This leaves the nearest integer in the low bits.
                sum = hn::Add(sum, hn::Set(d, 0x1.8p23F));
                return hn::TruncateTo(bytes, hn::BitCast(Tag<uint32_t>(), sum));
            };
            uchar* const to = dst.ptr(y);
            ptrdiff_t x = 0;
            for (; x + lanes <= width; x += lanes)
                hn::StoreU(blurred(x), bytes, to + x);
            uchar rest[maxLanes];
            hn::StoreU(blurred(x), bytes, rest);
            std::copy_n(rest, width - x, to + x);
        });
    }
}

}  // namespace cv::cvx::smoothing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::smoothing {

HWY_EXPORT(blurBytes);

void blurBytesOnCpu(const image::Source<Mat>& source, const Mat1f& row, const Mat1f& column,
                    const Mat& dst) {
    constexpr int lineElements = 4096;
    const Size halo(int(row.total()) - 1, int(column.total()) - 1);
    const int channels = dst.channels();
    const Size tile(std::min(dst.cols, std::max(lineElements / channels, 16)),
                    std::min(dst.rows, 16 + 4 * halo.height));
    // An odd multiple spreads a column over the cache.
    const size_t step = alignSize(size_t(tile.width + halo.width) * channels, 128) + 64;
    const double operations = double(dst.total()) * channels * (halo.width + halo.height + 6) / 3;
    runtime::inParallel(runtime::tileCount(dst.size(), tile), operations, [&](const Range& tiles) {
        const runtime::HostScratch memory(step * (sizeof(float) + tile.height + halo.height));
        std::fill_n(memory.as<float>(), step, 0.F);
        for (int i = tiles.start; i < tiles.end; ++i) {
            const Rect area = runtime::tileAt(dst.size(), tile, i);
            const Mat pixels(area.size() + halo, dst.type(), memory.as<float>() + step, step);
            image::copyArea(source, area.tl(), pixels);
            HWY_DYNAMIC_DISPATCH(blurBytes)(pixels, row, column, memory.as<float>(), dst(area));
        }
    });
}

}  // namespace cv::cvx::smoothing
#endif
