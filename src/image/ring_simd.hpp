// The merges of a Ring on the CPU path. Like base/simd.hpp, which it must follow, this is compiled
// for each instruction set and so has no guard.
#include "image/ring.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Four of these make no more than RingTiles::padding.
template <typename T>
using RingTag = hn::CappedTag<T, RingTiles::padding / 4 / sizeof(T)>;

/// Calls `store` with the place of each vector of `count` elements, and what `merge` makes of the
/// rows there. They fill at least four vectors, and the last four overlap those before them.
template <typename T, typename Merge, typename Store>
HWY_INLINE void mergeRows(const RingRow& row, size_t count, const Merge& merge,
                          const Store& store) {
    const RingTag<T> d;
    const size_t n = hn::Lanes(d), rows = row.count;
    void* const* const starts = row.from;
    for (size_t next = 0; next < count; next += 4 * n) {
        const size_t i = std::min(next, count - 4 * n);
        const T* from = static_cast<const T*>(starts[0]) + i;
        auto a = hn::LoadU(d, from), b = hn::LoadU(d, from + n), c = hn::LoadU(d, from + 2 * n),
             e = hn::LoadU(d, from + 3 * n);
        for (size_t other = 1; other < rows; ++other) {
            from = static_cast<const T*>(starts[other]) + i;
            a = merge(a, hn::LoadU(d, from)), b = merge(b, hn::LoadU(d, from + n));
            c = merge(c, hn::LoadU(d, from + 2 * n)), e = merge(e, hn::LoadU(d, from + 3 * n));
        }
        store(i, a), store(i + n, b), store(i + 2 * n, c), store(i + 3 * n, e);
    }
}

/// Makes at least `count` elements of the row itself.
template <typename T, typename Merge>
HWY_INLINE void mergeInRing(const RingRow& row, size_t count, const Merge& merge) {
    mergeRows<T>(row, alignSize(count, 4 * int(hn::Lanes(RingTag<T>()))), merge,
                 [to = static_cast<T*>(row.to)](size_t i, auto merged)
                     HWY_ATTR { hn::Store(merged, RingTag<T>(), to + i); });
}

}  // namespace cv::cvx::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
