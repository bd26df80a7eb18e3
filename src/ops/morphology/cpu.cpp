// Slides the element's Ring down tiles of the image.
#include "arrays/host_scratch.hpp"
#include "base/threads.hpp"
#include "image/keys.hpp"
#include "ops/morphology/program.hpp"

#include <opencv2/imgproc.hpp>

#include <hwy/cache_control.h>

#define CVX_SIMD_SOURCE "ops/morphology/cpu.cpp"
#include "base/simd.hpp"
#include "image/ring_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::morphology::HWY_NAMESPACE {

using namespace image;
using namespace image::HWY_NAMESPACE;

/// Turns pixels into keys, or back. See kernels/morphology/keys.cl.
template <bool toKeys, typename Key>
HWY_INLINE auto recoded(hn::Vec<RingTag<Key>> given, Key flip, bool areFloats) {
    const RingTag<Key> d;
    const auto flipped = hn::Xor(given, hn::Set(d, flip));
    if constexpr (sizeof(Key) >= 4)
        if (areFloats) {
            const auto signs = hn::BroadcastSignBit(
                hn::BitCast(hn::RebindToSigned<decltype(d)>(), toKeys ? given : flipped));
            const auto result = hn::Xor(flipped, hn::ShiftRight<1>(hn::BitCast(d, signs)));
            const RingTag<hwy::MakeFloat<Key>> floats;
            const auto isNaN = hn::RebindMask(d, hn::IsNaN(hn::BitCast(floats, given)));
            return toKeys ? hn::IfThenZeroElse(isNaN, result) : result;
        }
    return flipped;
}

template <bool toKeys, typename Key>
void recode(const Key* from, Key* to, size_t count, Key flip, bool areFloats) {
    const RingTag<Key> d;
    const size_t lanes = hn::Lanes(d);
    if (count < lanes) {
        Key few[hn::MaxLanes(d)] = {};
        std::copy_n(from, count, few);
        hn::StoreU(recoded<toKeys>(hn::LoadU(d, few), flip, areFloats), d, few);
        return void(std::copy_n(few, count, to));
    }
    // The last vector overlaps the one before it, and `to` may be `from`.
    const auto last = recoded<toKeys>(hn::LoadU(d, from + count - lanes), flip, areFloats);
    for (size_t i = 0; i + lanes < count; i += lanes)
        hn::StoreU(recoded<toKeys>(hn::LoadU(d, from + i), flip, areFloats), d, to + i);
    hn::StoreU(last, d, to + count - lanes);
}

/// Saturates integers. `to` may be `a` or `b`.
template <typename Pixel>
void subtractRow(const Pixel* a, const Pixel* b, Pixel* to, size_t count) {
    const hn::ScalableTag<Pixel> d;
    size_t i = 0;
    for (; !std::is_same_v<Pixel, int> && i + hn::Lanes(d) <= count; i += hn::Lanes(d))
        if constexpr (sizeof(Pixel) <= 2)
            hn::StoreU(hn::SaturatedSub(hn::LoadU(d, a + i), hn::LoadU(d, b + i)), d, to + i);
        else
            hn::StoreU(hn::Sub(hn::LoadU(d, a + i), hn::LoadU(d, b + i)), d, to + i);
    using Wide = std::conditional_t<std::is_integral_v<Pixel>, int64, Pixel>;
    for (; i < count; ++i)
        to[i] = saturate_cast<Pixel>(Wide(a[i]) - b[i]);
}

/// Stores the combination of `count` elements of `results` with the other image, from `start` on.
void combine(const Pass<Mat>& pass, const void* results, Point start, size_t count) {
    const Mat& dst = pass.dst;
    uchar* const to = dst.data + start.y * dst.step[0] + start.x * dst.elemSize();
    const auto* const own = static_cast<const uchar*>(results);
    if (pass.combination == Combination::Inverted)
        return void(std::transform(own, own + count, to, std::bit_not()));
    const uchar* const other = pass.other.ptr(start.y, start.x);
    if (pass.combination == Combination::ClearsOther)
        return void(std::transform(own, own + count, other, to,
                                   [](uchar result, uchar pixel) { return pixel & ~result; }));
    const bool isFromOther = pass.combination == Combination::FromOther;
    withDepth(dst.depth(), [&](auto zero) {
        using Pixel = decltype(zero);
        subtractRow(reinterpret_cast<const Pixel*>(isFromOther ? other : own),
                    reinterpret_cast<const Pixel*>(isFromOther ? own : other),
                    reinterpret_cast<Pixel*>(to), count);
    });
}

/// Slides a Ring down one tile.
template <typename Key>
class Slider {
public:
    Slider(const Pass<Mat>& pass, const Ring& ring, Rect area, uchar* memory, size_t step)
        : pass_(pass), area_(area), channels_(pass.dst.channels()),
          left_(pass.source.origin.x + area.x), cols_(area.width + pass.element.size.width - 1),
          first_(std::clamp(-left_, 0, cols_)),
          end_(std::clamp(pass.source.image.cols - left_, first_, cols_)), flip_(Key(pass.flip())),
          areFloats_(pass.dst.depth() >= CV_32F),
          constant_(reinterpret_cast<Key*>(memory + ring.slots * step)),
          lastLine_(int(ring.lines.size()) - 1) {
        if (pass.source.border != BORDER_CONSTANT)
            return;
        const size_t length = cols_ * channels_;
        std::copy_n(constantPixel(pass.source.value, pass.dst.type()).ptr<Key>(), channels_,
                    constant_);
        for (size_t done = channels_; done < length; done *= 2)
            std::copy_n(constant_, std::min(done, length - done), constant_ + done);
        recode<true>(constant_, constant_, length, flip_, areFloats_);
        // The rows of keys keep it beside the image.
        for (int slot = ring.lines[0].slot; slot < ring.slots; ++slot)
            for (const Range& side : {Range(0, first_), Range(end_, cols_)})
                std::copy_n(constant_, side.size() * channels_,
                            reinterpret_cast<Key*>(memory + slot * step) + side.start * channels_);
    }

    void operator()(const RingRow& row) const {
        if (row.line == 0)
            read(row.y, static_cast<Key*>(row.to));
        else if (row.line < lastLine_)
            mergeInRing<Key>(row, cols_ * channels_, Larger());
        else
            write(row);
    }

private:
    struct Larger {
        template <typename Vector>
        HWY_INLINE Vector operator()(Vector a, Vector b) const {
            return hn::Max(a, b);
        }
    };

    /// Null for the constant.
    const Key* imageRow(int y) const {
        const Source<Mat>& source = pass_.source;
        y += source.origin.y + area_.y;
        if (unsigned(y) >= unsigned(source.image.rows))
            y = borderInterpolate(y, source.image.rows, source.border);
        return y < 0 ? nullptr : source.image.ptr<Key>(y);
    }

    /// Where the tile's first pixel within the image is, in a row of that.
    size_t inside() const { return std::clamp(left_, 0, pass_.source.image.cols - 1) * channels_; }

    void read(int y, Key* keys) const {
        const Source<Mat>& source = pass_.source;
        const Key* const pixels = imageRow(y);
        if (!pixels)
            return void(std::copy_n(constant_, cols_ * channels_, keys));
        recode<true>(pixels + inside(), keys + first_ * channels_, (end_ - first_) * channels_,
                     flip_, areFloats_);
        if (source.border == BORDER_CONSTANT)
            return;
        for (const Range& side : {Range(0, first_), Range(end_, cols_)}) {
            Key* const to = keys + side.start * channels_;
            for (int x = 0; x < side.size(); ++x)
                std::copy_n(pixels + channels_ * borderInterpolate(left_ + side.start + x,
                                                                   source.image.cols,
                                                                   source.border),
                            channels_, to + x * channels_);
            recode<true>(to, to, side.size() * channels_, flip_, areFloats_);
        }
    }

    Key* resultRow(int y) const {
        const Mat& dst = pass_.dst;
        return reinterpret_cast<Key*>(dst.data + (area_.y + y) * dst.step[0]) + area_.x * channels_;
    }

    void write(const RingRow& row) const {
        const bool isAlone = pass_.combination == Combination::Alone;
        const size_t width = area_.width * channels_;
        Key *const line = static_cast<Key*>(row.to), *const to = isAlone ? resultRow(row.y) : line;
        if (width < 4 * hn::Lanes(RingTag<Key>())) {
            mergeInRing<Key>(row, width, Larger());
            recode<false>(line, to, width, flip_, areFloats_);
        } else {
            // Parts of rows are more than the processor foresees.
            const Key* const later = imageRow(row.y + pass_.element.size.height + 1);
            mergeRows<Key>(row, width, Larger(),
                           [to, ahead = later ? later + inside() : line,
                            below = resultRow(std::min(row.y + 1, area_.height - 1)), flip = flip_,
                            areFloats = areFloats_](size_t i, auto largest) HWY_ATTR {
                               hwy::Prefetch(ahead + i), hwy::Prefetch(below + i);
                               hn::StoreU(recoded<false>(largest, flip, areFloats), RingTag<Key>(),
                                          to + i);
                           });
        }
        if (!isAlone)
            combine(pass_, line, area_.tl() + Point(0, row.y), width);
    }

    const Pass<Mat>& pass_;
    Rect area_;
    size_t channels_;
    int left_, cols_;  ///< The columns of the image that the tile reads...
    int first_, end_;  ///< ...and those of them that are no border.
    Key flip_;
    bool areFloats_;
    Key* constant_;  ///< A row of a constant border.
    int lastLine_;
};

void slideTile(const Pass<Mat>& pass, const Ring& ring, Rect area, uchar* memory, size_t step) {
    const auto slideAs = [&](auto key) {
        const Slider<decltype(key)> slider(pass, ring, area, memory, step);
        slide(ring, area.height, memory, step, pass.dst.elemSize(), std::cref(slider));
    };
    const size_t bytes = pass.dst.elemSize1();
    bytes == 1   ? slideAs(uint8_t{})
    : bytes == 2 ? slideAs(uint16_t{})
    : bytes == 4 ? slideAs(uint32_t{})
                 : slideAs(uint64_t{});
}

}  // namespace cv::cvx::morphology::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::morphology {

HWY_EXPORT(slideTile);

const char* runOnCpu(const Pass<Mat>& pass) {
    if (pass.element.size == Size(1, 1) && pass.combination == Combination::Alone) {
        image::copyArea(pass.source, {}, pass.dst);
        return "ring";
    }
    const image::Ring ring = ringOf(pass.element);
    image::forEachTile(ring, pass.dst.size(), pass.dst.elemSize(),
                       [&](Rect area, uchar* memory, size_t step) {
                           HWY_DYNAMIC_DISPATCH(slideTile)(pass, ring, area, memory, step);
                       });
    return "ring";
}

const char* runInBands(const Pass<Mat>& first, const Pass<Mat>& second) {
    const Mat& dst = second.dst;
    const Element& element = second.element;
    // A border that reflects repeats no row beyond this either.
    const int reach =
        std::max(std::abs(element.anchor.y), std::abs(element.size.height - 1 - element.anchor.y));
    constexpr size_t bandBytes = size_t(1) << 20;
    const size_t step = dst.cols * dst.elemSize();
    const int rows = int(bandBytes / step);
    const double operations = 2.0 * double(step) * dst.rows;
    if (second.source.border == BORDER_WRAP || rows / 16 <= reach ||
        dst.rows / rows < std::max(4, 2 * runtime::threadsFor(operations)))
        return nullptr;
    const auto runBands = [&](const Range& bands) {
        const runtime::HostScratch memory(step * (rows + 2 * reach));
        for (int band = bands.start; band < bands.end; ++band) {
            const Range own(band * rows, std::min((band + 1) * rows, dst.rows));
            const Range needed(std::max(own.start - reach, 0), std::min(own.end + reach, dst.rows));
            Pass<Mat> before = first, after = second;
            before.source.origin.y += needed.start;
            before.dst = after.source.image =
                Mat(needed.size(), dst.cols, dst.type(), memory.as<uchar>());
            after.source.origin.y += own.start - needed.start;
            after.dst = dst.rowRange(own);
            after.other = second.other.rowRange(own);
            runOnCpu(before);
            runOnCpu(after);
        }
    };
    runtime::inParallel(divUp(dst.rows, rows), operations, runBands);
    return "ring";
}

}  // namespace cv::cvx::morphology
#endif
