#include "covariance/cpu_moves.hpp"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "covariance/cpu_moves.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::cov::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Returns how many samples it did: all but the last few.
template <typename T>
int transposeVectors(const uint8_t* runs, size_t step, int variables, int samples, T* rows) {
    const auto run = [=](int v) {
        return reinterpret_cast<const T*>(runs + std::min(v, variables - 1) * step);
    };
    if (variables >= 2 && variables <= 4) {
        const hn::ScalableTag<T> d;
        const int lanes = int(hn::Lanes(d)), done = samples / lanes * lanes;
        for (int s = 0; s < done; s += lanes) {
            const auto a = hn::LoadU(d, run(0) + s), b = hn::LoadU(d, run(1) + s);
            if (variables == 2)
                hn::StoreInterleaved2(a, b, d, rows + 2 * s);
            else if (variables == 3)
                hn::StoreInterleaved3(a, b, hn::LoadU(d, run(2) + s), d, rows + 3 * s);
            else
                hn::StoreInterleaved4(a, b, hn::LoadU(d, run(2) + s), hn::LoadU(d, run(3) + s), d,
                                      rows + 4 * s);
        }
        return done;
    }
#if HWY_TARGET == HWY_SCALAR
    return 0;
#else
    const hn::Full128<T> d;
    constexpr int side = 16 / sizeof(T);
    const int done = samples / side * side;
    for (int next = 0; next < variables; next += side) {
        // The last square overlaps the one before. A row narrower than a vector spills into the
        // next row, which is written after it.
        const int first = std::max(0, std::min(next, variables - side));
        for (int s = 0; s < done; s += side) {
            hn::Vec<decltype(d)> square[side], zipped[side];
            HWY_UNROLL(16)
            for (int k = 0; k < side; ++k) {
                square[k] = hn::LoadU(d, run(first + k) + s);
                // There are more runs than a processor can follow by itself.
                if (s % (4 * side) == 0)
                    hwy::Prefetch(run(first + k) + s + samples);
            }
            HWY_UNROLL(4)
            for (int round = 1; round < side; round *= 2) {
                HWY_UNROLL(8)
                for (int k = 0; k < side / 2; ++k) {
                    zipped[2 * k] = hn::InterleaveLower(d, square[k], square[k + side / 2]);
                    zipped[2 * k + 1] = hn::InterleaveUpper(d, square[k], square[k + side / 2]);
                }
                HWY_UNROLL(16)
                for (int k = 0; k < side; ++k)
                    square[k] = zipped[k];
            }
            HWY_UNROLL(16)
            for (int k = 0; k < side; ++k)
                hn::StoreU(square[k], d, rows + (s + k) * variables + first);
        }
    }
    return done;
#endif
}

template <typename T>
void transposeAs(const uint8_t* runs, size_t step, int variables, int samples, uint8_t* rows) {
    for (int s = transposeVectors(runs, step, variables, samples, reinterpret_cast<T*>(rows));
         s < samples; ++s)
        for (int v = 0; v < variables; ++v)
            std::memcpy(rows + (s * variables + v) * sizeof(T), runs + v * step + s * sizeof(T),
                        sizeof(T));
}

#if HWY_TARGET != HWY_SCALAR
/// Closes the gaps between rows of which a vector holds one or more. Returns how many it did.
int closeGaps(const uint8_t* source, size_t step, int count, size_t rowBytes, uint8_t* rows) {
    if (rowBytes > 16)
        return 0;
    const int together = int((16 - rowBytes) / step) + 1;
    HWY_ALIGN uint8_t order[16] = {};
    for (size_t row = 0, k = 0; row < size_t(together); ++row)
        for (size_t byte = 0; byte < rowBytes; ++byte)
            order[k++] = uint8_t(row * step + byte);
    const hn::Full128<uint8_t> d;
    const auto indices = hn::Load(d, order);
    int done = 0;
    HWY_UNROLL(4)
    for (; done * step + 16 <= (count - 1) * step + rowBytes; done += together)
        hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, source + done * step), indices), d,
                   rows + done * rowBytes);
    return done;
}
#endif

/// A row of up to twice `Piece` bytes is two pieces that may overlap: no call, and no loop.
template <size_t Piece, typename RowOf>
void copyRows(const RowOf& rowOf, int count, size_t rowBytes, uint8_t* rows) {
    if constexpr (Piece <= 32)
        if (rowBytes > 2 * Piece)
            return copyRows<2 * Piece>(rowOf, count, rowBytes, rows);
    for (int i = 0; i < count; ++i, rows += rowBytes) {
        const uint8_t* row = rowOf(i);
        if constexpr (Piece > 32) {
            std::memcpy(rows, row, rowBytes);
        } else {
            std::memcpy(rows, row, Piece);
            std::memcpy(rows + rowBytes - Piece, row + rowBytes - Piece, Piece);
        }
    }
}

}  // namespace

void gatherOf(const uint8_t* source, size_t step, const uint16_t* picks, int count, size_t rowBytes,
              uint8_t* rows) {
    if (picks)
        return copyRows<1>([=](int i) { return source + picks[i] * step; }, count, rowBytes, rows);
    if (step == rowBytes) {
        std::memcpy(rows, source, count * rowBytes);
        return;
    }
    int done = 0;
#if HWY_TARGET != HWY_SCALAR
    done = closeGaps(source, step, count, rowBytes, rows);
#endif
    copyRows<1>([=](int i) { return source + (done + i) * step; }, count - done, rowBytes,
                rows + done * rowBytes);
}

void transposeOf(const uint8_t* runs, size_t step, int variables, int samples, size_t elementBytes,
                 uint8_t* rows) {
    (elementBytes == 1   ? transposeAs<uint8_t>
     : elementBytes == 2 ? transposeAs<uint16_t>
     : elementBytes == 4 ? transposeAs<uint32_t>
                         : transposeAs<uint64_t>)(runs, step, variables, samples, rows);
}

}  // namespace cv::cvx::cov::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::cov {

HWY_EXPORT(transposeOf);
HWY_EXPORT(gatherOf);

void transposeRuns(const uint8_t* runs, size_t step, int variables, int samples,
                   size_t elementBytes, uint8_t* rows) {
    HWY_DYNAMIC_DISPATCH(transposeOf)(runs, step, variables, samples, elementBytes, rows);
}

void gatherRows(const uint8_t* source, size_t step, const uint16_t* picks, int count,
                size_t rowBytes, uint8_t* rows) {
    HWY_DYNAMIC_DISPATCH(gatherOf)(source, step, picks, count, rowBytes, rows);
}

}  // namespace cv::cvx::cov
#endif
