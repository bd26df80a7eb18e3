// A fixed threshold on the CPU.
#include "arrays/arrays.hpp"
#include "base/threads.hpp"
#include "image/keys.hpp"
#include "ops/threshold/paths.hpp"

#define CVX_SIMD_SOURCE "ops/threshold/cpu_apply.cpp"
#include "base/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::levels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// `dst` may be `src`.
template <typename T>
void applyAs(const Mat& src, const Rule& rule, const Mat& dst, const Range& rows) {
    const hn::ScalableTag<T> d;
    const size_t lanes = hn::Lanes(d);
    const auto level = hn::Set(d, rule.values.at<T>(0)), above = hn::Set(d, rule.values.at<T>(1)),
               below = hn::Set(d, rule.values.at<T>(2));
    const auto lanesIf = [&](int flag)
                             HWY_ATTR { return hn::FirstN(d, rule.flags & flag ? lanes : 0); };
    const auto keepsAbove = lanesIf(Rule::KeepsAbove), keepsBelow = lanesIf(Rule::KeepsBelow),
               nanIsAbove = lanesIf(Rule::NanIsAbove);
    const auto resultOf = [&](const T* from) HWY_ATTR {
        const auto pixels = hn::LoadU(d, from);
        auto isAbove = hn::Gt(pixels, level);
        if constexpr (!std::is_integral_v<T>)
            isAbove = hn::Or(isAbove, hn::And(hn::IsNaN(pixels), nanIsAbove));
        return hn::IfThenElse(isAbove, hn::IfThenElse(keepsAbove, pixels, above),
                              hn::IfThenElse(keepsBelow, pixels, below));
    };
    const int joined = src.isContinuous() && dst.isContinuous() ? rows.size() : 1;
    const size_t count = size_t(src.cols) * src.channels() * joined;
    for (int y = rows.start; y < rows.end; y += joined) {
        const T* const from = src.ptr<T>(y);
        T* const to = reinterpret_cast<T*>(dst.data + y * dst.step[0]);
        if (count < lanes) {
            T few[hn::MaxLanes(d)] = {};
            std::copy_n(from, count, few);
            hn::StoreU(resultOf(few), d, few);
            std::copy_n(few, count, to);
            continue;
        }
        // Stores are aligned, but for a first and a last one that overlap them.
        const auto first = resultOf(from), last = resultOf(from + count - lanes);
        for (size_t i = lanes - reinterpret_cast<uintptr_t>(to) / sizeof(T) % lanes;
             i + lanes <= count; i += lanes)
            hn::StoreU(resultOf(from + i), d, to + i);
        hn::StoreU(first, d, to);
        hn::StoreU(last, d, to + count - lanes);
    }
}

void applyToRows(const Mat& src, const Rule& rule, const Mat& dst, const Range& rows) {
    image::withDepth(src.depth(),
                     [&](auto zero) { applyAs<decltype(zero)>(src, rule, dst, rows); });
}

}  // namespace cv::cvx::levels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace cv::cvx::levels {

HWY_EXPORT(applyToRows);

void apply(const Mat& src, const Rule& rule, OutputArray dst) {
    // A pixel may replace itself, though no other.
    const bool isInPlace =
        dst.isMat() && dst.getMatRef().data == src.data && dst.getMatRef().step == src.step;
    const Mat spared = isInPlace ? Mat() : src;
    const runtime::HostOutput output(dst, src.size(), src.type(), {spared});
    runtime::inParallel(src.rows, double(src.total() * src.elemSize()), [&](const Range& rows) {
        HWY_DYNAMIC_DISPATCH(applyToRows)(src, rule, output.array(), rows);
    });
    output.commit();
}

}  // namespace cv::cvx::levels

#endif
