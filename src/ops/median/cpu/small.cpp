// The medians of 3 and 5 pixels a side, whose networks are too short to repay the interpreter's
// copying. The compiler unrolls them, and drops the steps that no output needs.
#include "ops/median/cpu/path.hpp"

#define CVX_SIMD_SOURCE "ops/median/cpu/small.cpp"
#include "base/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::median::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Batcher's merge of two sorted lists, whose elements are `step` apart.
template <size_t countA, size_t countB, size_t step = 1, typename V>
HWY_INLINE void merge(const V* a, const V* b, V* merged) {
    if constexpr (countA == 0 || countB == 0) {
        HWY_UNROLL(8)
        for (size_t i = 0; i < countA + countB; ++i)
            merged[i] = (countA ? a : b)[i * step];
    } else if constexpr (countA + countB == 2) {
        merged[0] = hn::Min(*a, *b);
        merged[1] = hn::Max(*a, *b);
    } else {
        constexpr size_t odds = countA / 2 + countB / 2, evens = countA + countB - odds;
        V even[evens], odd[odds];
        merge<(countA + 1) / 2, (countB + 1) / 2, 2 * step>(a, b, even);
        merge<countA / 2, countB / 2, 2 * step>(countA > 1 ? a + step : a,
                                                countB > 1 ? b + step : b, odd);
        merged[0] = even[0];
        merged[countA + countB - 1] = evens == odds ? odd[odds - 1] : even[evens - 1];
        constexpr size_t pairs = (countA + countB - 1) / 2;
        HWY_UNROLL(16)
        for (size_t i = 0; i < pairs; ++i)
            merge<1, 1>(odd + i, even + i + 1, merged + 2 * i + 1);
    }
}

template <size_t count, typename V>
HWY_INLINE void sort(const V* values, V* sorted) {
    if constexpr (count == 1) {
        *sorted = *values;
    } else {
        V first[count / 2], second[count - count / 2];
        sort<count / 2>(values, first);
        sort<count - count / 2>(values + count / 2, second);
        merge<count / 2, count - count / 2>(first, second, sorted);
    }
}

/// Fills a few rows of outputs. The window is a square, or one row.
template <typename Key, size_t side, size_t windowRows>
struct Band {
    static constexpr size_t height = windowRows == 1 ? 1 : 4, srcRows = height + windowRows - 1;

    /// The keys of Keys, from a vector of pixels.
    template <typename D>
    HWY_INLINE auto keysOf(D d, hn::Vec<D> pixels) const {
        if constexpr (sizeof(Key) < 4)
            return hn::Xor(pixels, hn::Set(d, keys.sign));
        else
            return hn::Sub(hn::Xor(pixels, flips(d, pixels)), hn::Set(d, keys.mantissa));
    }

    template <typename D>
    HWY_INLINE auto pixelsOf(D d, hn::Vec<D> values) const {
        if constexpr (sizeof(Key) < 4) {
            return keysOf(d, values);
        } else {
            values = hn::Add(values, hn::Set(d, keys.mantissa));
            return hn::Xor(values, flips(d, hn::Not(values)));
        }
    }

    template <typename D>
    HWY_INLINE auto flips(D d, hn::Vec<D> pixels) const {
        const auto isNegative =
            hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(hn::RebindToSigned<D>(), pixels)));
        return hn::OrAnd(hn::Set(d, keys.sign), isNegative, hn::Set(d, keys.ifFloat));
    }

    /// `at` has the element of each of the window's columns.
    template <typename D>
    HWY_INLINE void filter(D d, const size_t* at, size_t to) const {
        hn::Vec<D> rows[srcRows][side];
        HWY_UNROLL(8)
        for (size_t y = 0; y < srcRows; ++y) {
            hn::Vec<D> values[side];
            HWY_UNROLL(5)
            for (size_t x = 0; x < side; ++x)
                values[x] = keysOf(d, hn::LoadU(d, src[y] + at[x]));
            sort<side>(values, rows[y]);
        }
        if constexpr (windowRows == 1) {
            hn::StoreU(pixelsOf(d, rows[0][side / 2]), d, dst[0] + to);
        } else {
            filterPair(d, rows, 0, to);
            filterPair(d, rows + 2, 2, to);
        }
    }

    /// Two outputs share all their sorted rows but one.
    template <typename D>
    HWY_INLINE void filterPair(D d, const hn::Vec<D> (*rows)[side], size_t top, size_t to) const {
        hn::Vec<D> shared[side * (side - 1)];
        if constexpr (side == 3) {
            merge<side, side>(rows[1], rows[2], shared);
        } else {
            hn::Vec<D> upper[2 * side], lower[2 * side];
            merge<side, side>(rows[1], rows[2], upper);
            merge<side, side>(rows[3], rows[4], lower);
            merge<2 * side, 2 * side>(upper, lower, shared);
        }
        constexpr size_t rank = side * side / 2;
        HWY_UNROLL(2)
        for (size_t y = 0; y < 2; ++y) {
            auto median = shared[rank];
            HWY_UNROLL(5)
            for (size_t i = 0; i < side; ++i)
                median = hn::Min(median, hn::Max(shared[rank - 1 - i], rows[y * side][i]));
            if (dst[top + y])
                hn::StoreU(pixelsOf(d, median), d, dst[top + y] + to);
        }
    }

    Keys<Key> keys;
    const Key* src[srcRows];
    Key* dst[height];  ///< Null below the image.
};

template <typename Key, size_t side, size_t windowRows>
void filterBand(const Job<Mat>& job, int top) {
    const image::Source<Mat>& source = job.source;
    const auto inImage = [&](int at, int length) {
        return borderInterpolate(at, length, source.border);
    };
    Band<Key, side, windowRows> band{Keys<Key>(job.dst.depth()), {}, {}};
    for (int y = 0; y < int(band.srcRows); ++y)
        band.src[y] = source.image.ptr<Key>(inImage(source.origin.y + top + y, source.image.rows));
    for (int y = 0; y < std::min(int(band.height), job.dst.rows - top); ++y)
        band.dst[y] = reinterpret_cast<Key*>(job.dst.data + (top + y) * job.dst.step[0]);

    constexpr int reach = side / 2;
    const size_t channels = job.dst.channels();
    size_t at[side];
    for (int edge = -reach; edge < reach; ++edge) {
        const int x = edge < 0 ? job.dst.cols + edge : edge;
        for (int dx = 0; dx < int(side); ++dx)
            at[dx] = inImage(source.origin.x + x + dx, source.image.cols) * channels;
        for (size_t i = 0; i < channels; ++i) {
            band.filter(hn::CappedTag<Key, 1>(), at, x * channels + i);
            for (size_t& element : at)
                ++element;
        }
    }
    // The last vector overlaps the one before.
    const hn::ScalableTag<Key> d;
    const size_t last = (job.dst.cols - reach) * channels - hn::Lanes(d);
    for (size_t next = reach * channels; next < last + hn::Lanes(d); next += hn::Lanes(d)) {
        const size_t to = std::min(next, last);
        for (size_t dx = 0; dx < side; ++dx)
            at[dx] = (source.origin.x + dx) * channels + to;
        band.filter(d, at, to);
    }
}

void smallMedian(const Job<Mat>& job) {
    withKeyType(job.dst.depth(), [&](auto key) {
        using Key = decltype(key);
        const Size window = job.window.size();
        const std::array bands{filterBand<Key, 3, 1>, filterBand<Key, 3, 3>, filterBand<Key, 5, 1>,
                               filterBand<Key, 5, 5>};
        const auto filter = bands[window.width - 3 + (window.height > 1)];
        const int height = window.height > 1 ? Band<Key, 3, 3>::height : 1;
        runtime::inParallel(divUp(job.dst.rows, height),
                            double(job.dst.total() * job.dst.elemSize()) * window.area() / 2,
                            [&](const Range& range) {
                                for (int band = range.start; band < range.end; ++band)
                                    filter(job, band * height);
                            });
    });
}

}  // namespace cv::cvx::median::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::median {

HWY_EXPORT(smallMedian);

bool runSmallMedianOnCpu(const Job<Mat>& job) {
    const Window& window = job.window;
    const auto [side, rows] = window.size();
    constexpr int widestVector = 64;
    const bool fits = (side == 3 || side == 5) && (rows == 1 || rows == side) &&
                      window.isRectangle() && window.rank() == window.area() / 2 &&
                      job.source.border != BORDER_CONSTANT &&
                      job.dst.cols >= side - 1 + divUp(widestVector, unsigned(job.dst.elemSize()));
    if (fits)
        HWY_DYNAMIC_DISPATCH(smallMedian)(job);
    return fits;
}

}  // namespace cv::cvx::median
#endif
