#include "ops/projection/factorise.hpp"

#include "ops/projection/affine_map.hpp"
#include "ops/projection/eigensolver.hpp"
#include "ops/projection/lapack.hpp"

#include <numeric>
#include <utility>

namespace cv::cvx::projection {
namespace {

/// The rows that meet all earlier ones in two products of matrices.
constexpr int blockRows = 64;

double squareOf(const Mat_<double>& vectors, int row) {
    return loops().dot({vectors[row]}, vectors[row], vectors.cols);
}

/// The square of a row, which is first scaled if that would lack range.
double rescale(Mat_<double>& vectors, int row) {
    if (const double square = squareOf(vectors, row); square > 1e-200 && square < 1e200)
        return square;
    vectors.row(row) *= 1 / std::max(norm(vectors.row(row), NORM_INF), DBL_MIN);
    return squareOf(vectors, row);
}

/// Gram and Schmidt's step for one row, whose square was `square` before the rows above `first`
/// were taken out of it. False if it follows from the rows above it.
bool orthonormaliseRow(Mat_<double>& vectors, int row, int first, double square) {
    const Loops& simd = loops();
    const int length = vectors.cols;
    double* own = vectors[row];
    // A pass that removes little leaves no error worth a second.
    for (int pass = 0; pass < 3 && square > 1e-290; ++pass, first = 0) {
        for (int above = first; above < row; ++above)
            simd.addScaled({vectors[above]}, length, -simd.dot({vectors[above]}, own, length), own);
        if (const double before = std::exchange(square, squareOf(vectors, row));
            square > before / 2) {
            vectors.row(row) *= 1 / std::sqrt(square);
            return true;
        }
    }
    return false;
}

void subtractRowsAbove(Mat_<double>& vectors, Range rows) {
    const Mat above = vectors.rowRange(0, rows.start);
    Mat block = vectors.rowRange(rows), shares, along;
    Map back{above};
    back.isTransposed = true;
    applyOnCpu({above}, Request(block), shares);
    applyOnCpu(back, Request(shares), along);
    block -= along;
}

/// Eliminates four variables at a time, as kernels/projection/sets/factorise.cl does.
bool invertOwnCholesky(Mat_<double>& matrix) {
    constexpr int rank = 4, widestVector = 8;
    const Loops& simd = loops();
    const int size = matrix.rows;
    // Up to the diagonal a pivot is a row of the result, and beyond it a column of L.
    AutoBuffer<double> pivots(size_t(rank + 1) * size);
    const auto pivot = [&](int r) { return pivots.data() + size_t(r) * size; };
    for (int first = 0; first < size; first += rank) {
        const int end = std::min(first + rank, size);
        double block[rank][rank];  // Of L, with the inverse of its diagonal.
        for (int r = 0; r < end - first; ++r) {
            double *row = matrix[first + r], *own = pivot(rank), rest = row[first + r];
            std::copy_n(row, first, own);
            for (int j = first; j < size; ++j)
                own[j] = j < end ? j == first + r : matrix(j, first + r);
            for (int s = 0; s < r; ++s) {
                block[r][s] =
                    (row[first + s] - std::inner_product(block[r], block[r] + s, block[s], 0.0)) *
                    block[s][s];
                rest -= block[r][s] * block[r][s];
                simd.addScaled({pivot(s)}, size, -block[r][s], own);
            }
            if (!(rest > 0))
                return false;
            block[r][r] = 1 / std::sqrt(rest);
            simd.scale({own}, size, block[r][r], 0, pivot(r), true);
            std::copy_n(pivot(r), end, row);
        }
        for (int i = end; i < size; ++i) {
            const double factors[] = {pivot(0)[i], pivot(1)[i], pivot(2)[i], pivot(3)[i]};
            std::fill_n(matrix[i] + first, rank, 0);
            // Whole vectors are quicker, and what lies above the diagonal does not matter.
            const int count = std::min(size, int(alignSize(i + 1, widestVector)));
            simd.subtractFour(pivot(0), size, factors, count, matrix[i]);
        }
    }
    return true;
}

}  // namespace

Eigen eigenOf(const Mat& symmetric, int wanted) {
    if (std::optional<Eigen> eigen = lapack::eigenOf(symmetric, wanted))
        return *std::move(eigen);
    Eigen eigen{Mat_<double>(symmetric.rows, 1), {}};
    symmetric.convertTo(eigen.vectors, CV_64F);
    if (!solveEigen(eigen.vectors[0], symmetric.rows, eigen.values[0]))
        CV_Error(Error::StsNoConv, "the eigenvalues of the covariance did not converge");
    return eigen;
}

double eigenCost(int size) {
    const double ofCube =
        lapack::isAvailable() ? std::max(2.5e-5, 7e-5 / std::sqrt(getNumThreads())) : 4e-4;
    return std::max(0.075, ofCube * size) * size * size;
}

void orthonormalise(Mat_<double>& vectors) {
    RNG random(1);
    for (int top = 0; top < vectors.rows; top += blockRows) {
        const Range block(top, std::min(top + blockRows, vectors.rows));
        double squares[blockRows];
        for (int row = top; row < block.end; ++row)
            squares[row - top] = rescale(vectors, row);
        if (top > 0)
            subtractRowsAbove(vectors, block);
        for (int row = top; row < block.end; ++row)
            for (bool isDone = orthonormaliseRow(vectors, row, top, squares[row - top]); !isDone;) {
                random.fill(vectors.row(row), RNG::NORMAL, 0, 1);
                isDone = orthonormaliseRow(vectors, row, 0, squareOf(vectors, row));
            }
    }
}

bool invertCholesky(Mat_<double>& matrix) {
    const int size = matrix.rows;
    const std::optional<bool> byLapack = lapack::invertCholesky(matrix);
    const bool isDefinite = byLapack ? *byLapack : invertOwnCholesky(matrix);
    for (int row = 0; row < size; ++row)
        std::fill(matrix[row] + row + 1, matrix[row] + size, 0);
    return isDefinite;
}

}  // namespace cv::cvx::projection
