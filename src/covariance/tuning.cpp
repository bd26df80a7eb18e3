#include "covariance/tuning.hpp"

namespace cv::cvx::cov {

int TileShape::groupSize() const {
    int warps = 0;
    for (int row = 0; row < tile; row += warpRows)
        for (int column = 0; column < tile; column += warpColumns)
            warps += panels == 2 || column + warpColumns > row;
    return 32 * (warps * slices + loaderWarps);
}

const Tuning& tuningFor(const runtime::DeviceTraits& /*traits*/) {
    using F = Family;
    using S = Step;
    // clang-format off
    static const Tuning defaults{
        {
            // family   step    panels tile  warp  slices run units groups loaders unroll
            {F::Tensor, S::Bytes,  1,  16, 16, 16, 8,  8,  1,  4, 0, 4},
            {F::Tensor, S::Bytes,  1,  32, 32, 32, 4,  8,  1,  4, 0, 4},
            {F::Tensor, S::Bytes,  1,  64, 32, 32, 2,  8,  1,  3, 0, 4},
            {F::Tensor, S::Bytes,  1, 128, 64, 32, 1,  8,  1,  2, 0, 3},
            {F::Tensor, S::Bytes,  2,  32, 32, 32, 4,  8,  1,  4, 0, 1, Serves::Any, 32},
            {F::Tensor, S::Bytes,  2, 128, 64, 64, 1,  8,  4,  1, 4, 4, Serves::UnalignedBytes},
            {F::Tensor, S::Bytes,  2, 128, 64, 64, 1,  8,  6,  1, 4, 6},
            {F::Tensor, S::Halves, 1,  32, 32, 32, 4,  4,  1,  3, 0, 1},
            {F::Tensor, S::Halves, 1,  64, 32, 32, 1,  4,  2,  4, 0, 3},
            {F::Tensor, S::Halves, 1, 128, 64, 32, 1,  4,  4,  1, 2, 2},
            {F::Tensor, S::Halves, 1, 128, 32, 32, 1,  4,  2,  2, 0, 5},
            {F::Tensor, S::Halves, 2,  32, 32, 32, 4,  4,  2,  3, 0, 1, Serves::Any, 32},
            {F::Tensor, S::Halves, 2, 128, 64, 32, 1,  8,  3,  1, 4, 3, Serves::Columns},
            {F::Tensor, S::Halves, 2, 128, 64, 32, 1,  2, 12,  1, 4, 3},
            {F::Tensor, S::Double, 1,  16, 16, 16, 4,  4,  4,  4, 0, 4},
            {F::Tensor, S::Double, 1,  32, 32, 32, 4,  4,  4,  3, 0, 4},
            {F::Tensor, S::Double, 1,  32, 16, 16, 1,  4,  2,  8, 0, 6},
            {F::Tensor, S::Double, 1,  64, 32, 32, 1,  4,  6,  4, 0, 3},
            {F::Tensor, S::Double, 2,  32, 32, 32, 4,  4,  4,  3, 0, 2, Serves::Any, 32},
            {F::Tensor, S::Double, 2, 128, 64, 32, 1,  8,  4,  1, 4, 4, Serves::Columns},
            {F::Tensor, S::Double, 2, 128, 64, 32, 1,  2, 16,  1, 4, 4},
            {F::Gpu,    S::Float,  1,  16, 16, 16, 4,  4,  4,  4, 0, 1},
            {F::Gpu,    S::Float,  1,  32, 32, 32, 4,  4,  4,  3, 0, 1},
            {F::Gpu,    S::Float,  1,  32, 16, 16, 1,  4,  2,  8, 0, 1},
            {F::Gpu,    S::Float,  1,  64, 32, 32, 1,  4,  2,  4, 0, 1},
            {F::Gpu,    S::Float,  1, 128, 64, 32, 1,  4,  2,  1, 0, 1},
            {F::Gpu,    S::Float,  2,  32, 32, 32, 4,  4,  2,  4, 0, 1, Serves::Any, 32},
            {F::Gpu,    S::Float,  2, 128, 64, 32, 1,  4,  2,  1, 0, 1},
            {F::Gpu,    S::Double, 1,  16, 16, 16, 4,  4,  4,  4, 0, 1},
            {F::Gpu,    S::Double, 1,  32, 32, 32, 4,  4,  4,  2, 0, 1},
            {F::Gpu,    S::Double, 1,  32, 16, 16, 1,  4,  2,  8, 0, 1},
            {F::Gpu,    S::Double, 1,  64, 32, 32, 1,  4,  4,  3, 0, 1},
            {F::Gpu,    S::Double, 2,  32, 32, 32, 4,  4,  4,  2, 0, 1, Serves::Any, 32},
            {F::Gpu,    S::Double, 2,  64, 32, 32, 1,  4,  2,  3, 0, 2, Serves::Any, 512},
            {F::Gpu,    S::Double, 2, 128, 64, 32, 1,  2,  4,  1, 0, 2},
            {F::Cpu,    S::Float,  1,  16, 16, 16, 1,  4,  2,  4, 0, 1},
            {F::Cpu,    S::Float,  2,  32, 32, 32, 1,  4, 12,  4, 0, 1},
            {F::Cpu,    S::Double, 1,  16, 16, 16, 1,  4,  8,  4, 0, 1},
            {F::Cpu,    S::Double, 2,  32, 32, 32, 1,  4, 16,  4, 0, 1},
            // These fit any device: 32 work items and 8 KB of local memory.
            {F::Gpu,    S::Float,  2,  32, 32, 32, 1,  4,  4,  8, 0, 1},
            {F::Gpu,    S::Double, 2,  32, 32, 32, 1,  4,  4,  8, 0, 1},
        },
        8, 4, 16, 3e7};
    // clang-format on
    return defaults;
}

}  // namespace cv::cvx::cov
