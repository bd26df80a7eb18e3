#include "ops/projection/algebra.hpp"

#include "arrays/samples.hpp"
#include "ops/projection/affine_map.hpp"

#include <opencv2/cvx/transfer.hpp>

namespace cv::cvx::projection {

using cv::ocl::KernelArg;
using runtime::matrixView;

// Each item takes 128 bytes of local memory.
DeviceAlgebra::DeviceAlgebra(int covarDepth, const runtime::DeviceTraits& traits)
    : traits_(traits), groupSize_(traits.groupSizeFor(traits.localMemory > 32768   ? 256
                                                      : traits.localMemory > 16384 ? 128
                                                                                   : 64)) {
    defines_.set("T", runtime::depthName(covarDepth)).set("SLICES", groupSize_ / productTileSide);
}

UMat DeviceAlgebra::allocate(int rows, int cols) {
    return memory_.emplace_back(sizeof(double) * rows * cols).matrix(rows, cols, CV_64F);
}

void DeviceAlgebra::write(const Mat& values, UMat& array) {
    ocl::upload(values, array);
}

Mat DeviceAlgebra::read(const UMat& array) {
    return runtime::hostInput(array);
}

Mat_<double> DeviceAlgebra::prepare(const UMat& covar, const UMat& matrix, const UMat& block) {
    const UMat discs = allocate(2, covar.rows);
    runtime::runInParts(
        runtime::builtinKernel("projection/subspace.cl", "prepare", defines_),
        ocl::Grid::ofGroups({size_t(covar.rows)}, {groupSize_}), 30.0 * double(covar.total()),
        traits_, KernelArg::PtrReadOnly(covar), matrixView(covar), KernelArg::PtrWriteOnly(matrix),
        KernelArg::PtrWriteOnly(discs), KernelArg::PtrWriteOnly(block), covar.rows, block.cols);
    return runtime::hostInput(discs);
}

void DeviceAlgebra::multiply(const Operand<UMat>& a, const Operand<UMat>& b, const UMat& result,
                             double alpha, double beta, const UMat& p, double gamma,
                             const UMat& q) const {
    const size_t across = divUp(b.cols(), productTileSide), down = divUp(a.rows(), productTileSide);
    runtime::runInParts(runtime::builtinKernel("projection/subspace.cl", "multiply", defines_),
                        ocl::Grid::ofGroups({across, down}, {groupSize_, 1}),
                        2.0 * traits_.doubleCost * a.rows() * a.cols() * b.cols(), traits_,
                        KernelArg::PtrReadOnly(a.array), matrixView(a.array, a.isTransposed),
                        KernelArg::PtrReadOnly(b.array), matrixView(b.array, b.isTransposed),
                        KernelArg::PtrReadOnly(p.empty() ? b.array : p),
                        KernelArg::PtrReadOnly(q.empty() ? b.array : q), matrixView(p),
                        KernelArg::PtrWriteOnly(result), matrixView(result), a.rows(), b.cols(),
                        a.cols(), alpha, beta, gamma);
}

Mat_<double> HostAlgebra::prepare(const Mat& covar, const Mat& matrix, const Mat& block) {
    covar.convertTo(matrix, CV_64F);
    RNG(1).fill(block, RNG::UNIFORM, -1, 1);
    Mat_<double> discs(2, matrix.rows);
    for (int row = 0; row < matrix.rows; ++row) {
        discs(0, row) = matrix.at<double>(row, row);
        discs(1, row) = norm(matrix.row(row), NORM_L1);
    }
    return discs;
}

void HostAlgebra::multiply(const Operand<Mat>& a, const Operand<Mat>& b, const Mat& result,
                           double alpha, double beta, const Mat& p, double gamma, const Mat& q) {
    // The rows of a are samples, which the columns of b map. Both are read fastest along a row.
    const Mat columns = b.isTransposed ? b.array : b.array.t();
    Request request(a.array);
    request.byColumns = a.isTransposed;
    Mat product;
    applyOnCpu({columns}, request, product);
    if (a.isTransposed)
        product = product.t();
    Mat_<double> sums = result;
    const Loops& simd = loops();
    for (int row = 0; row < sums.rows; ++row) {
        simd.scale({product.ptr(row)}, sums.cols, alpha, 0, sums[row], true);
        if (beta != 0)
            simd.addScaled({p.ptr(row)}, sums.cols, beta, sums[row]);
        if (gamma != 0)
            simd.addScaled({q.ptr(row)}, sums.cols, gamma, sums[row]);
    }
}

}  // namespace cv::cvx::projection
