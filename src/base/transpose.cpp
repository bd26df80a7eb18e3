#include "base/transpose.hpp"

#include <algorithm>
#include <cstring>

#define CVX_SIMD_SOURCE "base/transpose.cpp"
#include "base/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::runtime::HWY_NAMESPACE {
namespace {

using namespace cvx::vectors::HWY_NAMESPACE;

/// Wherever a length is not whole vectors, the last vector overlaps the one before.
template <typename T>
struct Transposer {
    static constexpr hn::ScalableTag<T> d{};
    static constexpr int lanes = int(hn::MaxLanes(d)), side = 16 / sizeof(T);

    const uint8_t* from;
    size_t fromStep;
    uint8_t* to;
    size_t toStep;

    HWY_INLINE const T* in(int row) const {
        return reinterpret_cast<const T*>(from + row * fromStep);
    }
    HWY_INLINE T* out(int col) const { return reinterpret_cast<T*>(to + col * toStep); }

    /// For a source of 2 to 4 columns without gaps.
    HWY_INLINE void split(int rows, int cols) const {
        for (int next = 0; next < rows; next += lanes) {
            const int row = std::min(next, rows - lanes);
            auto a = hn::Zero(d), b = a, c = a, e = a;
            if (cols == 2) {
                hn::LoadInterleaved2(d, in(row), a, b);
            } else if (cols == 3) {
                hn::LoadInterleaved3(d, in(row), a, b, c);
                hn::StoreU(c, d, out(2) + row);
            } else {
                hn::LoadInterleaved4(d, in(row), a, b, c, e);
                hn::StoreU(c, d, out(2) + row);
                hn::StoreU(e, d, out(3) + row);
            }
            hn::StoreU(a, d, out(0) + row);
            hn::StoreU(b, d, out(1) + row);
        }
    }

    /// For a result of 2 to 4 columns without gaps.
    HWY_INLINE void merge(int rows, int cols) const {
        for (int next = 0; next < cols; next += lanes) {
            const int col = std::min(next, cols - lanes);
            const auto a = hn::LoadU(d, in(0) + col), b = hn::LoadU(d, in(1) + col),
                       last = hn::LoadU(d, in(rows - 1) + col);
            if (rows == 2)
                hn::StoreInterleaved2(a, b, d, out(col));
            else if (rows == 3)
                hn::StoreInterleaved3(a, b, last, d, out(col));
            else
                hn::StoreInterleaved4(a, b, hn::LoadU(d, in(2) + col), last, d, out(col));
        }
    }

#if HWY_TARGET != HWY_SCALAR
    template <int Stride = side, typename Step>
    static HWY_INLINE void along(int length, const Step& step) {
        for (int i = 0; i < length - Stride; i += Stride)
            step(i);
        step(length - Stride);
    }

    /// Reads a square, in which the last of `height` rows repeats, and writes its first `kept`
    /// columns, of at most `MostKept`.
    template <int MostKept>
    HWY_INLINE void square(int row, int col, int kept, int height = side) const {
        const hn::Full128<T> d128;
        hn::Vec<decltype(d128)> lines[side], zipped[side];
        HWY_UNROLL(16)
        for (int k = 0; k < side; ++k)
            lines[k] = hn::LoadU(d128, in(row + std::min(k, height - 1)) + col);
        HWY_UNROLL(4)
        for (int round = 1; round < side; round *= 2) {
            HWY_UNROLL(8)
            for (int k = 0; k < side / 2; ++k) {
                zipped[2 * k] = hn::InterleaveLower(d128, lines[k], lines[k + side / 2]);
                zipped[2 * k + 1] = hn::InterleaveUpper(d128, lines[k], lines[k + side / 2]);
            }
            HWY_UNROLL(16)
            for (int k = 0; k < side; ++k)
                lines[k] = zipped[k];
        }
        HWY_UNROLL(16)
        for (int k = 0; k < MostKept; ++k)
            if (k < kept)
                hn::StoreU(lines[k], d128, out(col + k) + row);
    }

    /// Returns how many rows it did.
    HWY_INLINE int inSquares(int rows, int cols) const {
        // A narrow square reads on into the next rows, so the last rows cannot be in one.
        if (cols < side)
            rows -= int((16 - cols * sizeof(T) + fromStep - 1) / fromStep);
        if (rows < side)
            return 0;
        constexpr int few = std::min(side, 4);
        // The squares of a band fill a cache line of each row of the result, which a long step
        // would push out of the cache between them.
        constexpr int band = 4 * side;
        if (cols <= few)
            along(rows, [&](int row) HWY_ATTR { square<few>(row, 0, cols); });
        else if (cols < side)
            along(rows, [&](int row) HWY_ATTR { square<side>(row, 0, cols); });
        else if (cols < 16)
            along(cols, [&](int col) HWY_ATTR {
                along(rows, [&](int row) HWY_ATTR { square<side>(row, col, side); });
            });
        else if (rows < band || (sizeof(T) < 4 && toStep < 512))
            along(rows, [&](int row) HWY_ATTR {
                along(cols, [&](int col) HWY_ATTR { square<side>(row, col, side); });
            });
        else
            along<band>(rows, [&](int top) HWY_ATTR {
                along(cols, [&](int col) HWY_ATTR {
                    for (int row = top; row < top + band; row += side)
                        square<side>(row, col, side);
                });
            });
        return rows;
    }

    /// For a result without gaps whose rows are shorter than a square's. Returns how many columns
    /// it did.
    HWY_INLINE int inLowSquares(int rows, int cols) const {
        // Each row of the result spills into the next ones, so the last cannot be in a square.
        cols -= (side - 1) / rows;
        if (cols < side)
            return 0;
        along(cols, [&](int col) HWY_ATTR { square<side>(0, col, side, rows); });
        return cols;
    }
#else
    int inLowSquares(int /*rows*/, int /*cols*/) const {
        return 0;
    }
    int inSquares(int /*rows*/, int /*cols*/) const {
        return 0;
    }
#endif

    static void run(const uint8_t* from, size_t fromStep, int rows, int cols, uint8_t* to,
                    size_t toStep) {
        const Transposer self{from, fromStep, to, toStep};
        const bool readsDense = fromStep == cols * sizeof(T),
                   writesDense = toStep == rows * sizeof(T);
        if ((cols == 1 && readsDense) || (rows == 1 && writesDense))
            return void(std::memcpy(to, from, sizeof(T) * rows * cols));
        if (readsDense && cols <= 4 && rows >= lanes)
            return self.split(rows, cols);
        if (writesDense && rows <= 4 && cols >= lanes)
            return self.merge(rows, cols);
        const int firstCol = writesDense && rows < side ? self.inLowSquares(rows, cols) : 0;
        for (int row = rows > 1 ? self.inSquares(rows, cols) : 0; row < rows; ++row)
            for (int col = firstCol; col < cols; ++col)
                std::memcpy(self.out(col) + row, self.in(row) + col, sizeof(T));
    }
};

}  // namespace

void transposeOf(const uint8_t* from, size_t fromStep, int rows, int cols, size_t elementBytes,
                 uint8_t* to, size_t toStep) {
    (elementBytes == 1   ? Transposer<uint8_t>::run
     : elementBytes == 2 ? Transposer<uint16_t>::run
     : elementBytes == 4 ? Transposer<uint32_t>::run
                         : Transposer<uint64_t>::run)(from, fromStep, rows, cols, to, toStep);
}

}  // namespace cv::cvx::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::runtime {

HWY_EXPORT(transposeOf);

void transpose(const uint8_t* from, size_t fromStep, int rows, int cols, size_t elementBytes,
               uint8_t* to, size_t toStep) {
    HWY_DYNAMIC_DISPATCH(transposeOf)(from, fromStep, rows, cols, elementBytes, to, toStep);
}

}  // namespace cv::cvx::runtime
#endif
