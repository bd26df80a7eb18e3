// The products of block iteration, and the memory that they work in, on a device and on the host.
#pragma once

#include "arrays/scratch.hpp"
#include "kernel/builtin.hpp"

#include <deque>

namespace cv::cvx::projection {

/// A matrix of doubles, or its transpose.
template <typename Array>
struct Operand {
    Operand(Array matrix, bool transposes = false)
        : array(std::move(matrix)), isTransposed(transposes) {}
    int rows() const { return isTransposed ? array.cols : array.rows; }
    int cols() const { return isTransposed ? array.rows : array.cols; }

    Array array;
    bool isTransposed;
};

template <typename Array>
Operand<Array> transposed(const Array& matrix) {
    return {matrix, true};
}

/// Of the results that a work group computes. Mirrored in subspace.cl.
constexpr int productTileSide = 16;

class DeviceAlgebra {
public:
    using Array = UMat;

    DeviceAlgebra(int covarDepth, const runtime::DeviceTraits& traits);

    /// A matrix that lasts as long as this object.
    UMat allocate(int rows, int cols);
    static void write(const Mat& values, UMat& array);
    static Mat read(const UMat& array);

    /// Copies `covar` to `matrix`, and fills `block` with noise. Returns two rows: the diagonal,
    /// and the sum of each row's magnitudes.
    Mat_<double> prepare(const UMat& covar, const UMat& matrix, const UMat& block);

    /// result = alpha a b + beta p + gamma q, where p and q are laid out alike.
    void multiply(const Operand<UMat>& a, const Operand<UMat>& b, const UMat& result,
                  double alpha = 1, double beta = 0, const UMat& p = {}, double gamma = 0,
                  const UMat& q = {}) const;

private:
    const runtime::DeviceTraits& traits_;
    size_t groupSize_;
    runtime::Defines defines_;
    std::deque<runtime::Scratch> memory_;
};

/// The same on the CPU path.
struct HostAlgebra {
    using Array = Mat;

    static Mat allocate(int rows, int cols) { return {Size(cols, rows), CV_64F}; }
    static void write(const Mat& values, Mat& array) { values.copyTo(array); }
    static Mat read(const Mat& array) { return array.clone(); }
    static Mat_<double> prepare(const Mat& covar, const Mat& matrix, const Mat& block);
    static void multiply(const Operand<Mat>& a, const Operand<Mat>& b, const Mat& result,
                         double alpha = 1, double beta = 0, const Mat& p = {}, double gamma = 0,
                         const Mat& q = {});
};

}  // namespace cv::cvx::projection
