#include "projection/factorise.hpp"

#include "projection/cpu_simd.hpp"
#include "projection/small_eigen.hpp"

#include <utility>
#include <vector>

// The Fortran interface, which every LAPACK has. Each text argument's length follows the rest.
extern "C" {
void dsyevd_(const char* job, const char* triangle, const int* size, double* matrix,
             const int* pitch, double* values, double* work, const int* workSize, int* integerWork,
             const int* integerWorkSize, int* status, size_t, size_t);
void dsyevr_(const char* job, const char* range, const char* triangle, const int* size,
             double* matrix, const int* pitch, const double* least, const double* greatest,
             const int* first, const int* last, const double* tolerance, int* found, double* values,
             double* vectors, const int* vectorPitch, int* supports, double* work,
             const int* workSize, int* integerWork, const int* integerWorkSize, int* status, size_t,
             size_t, size_t);
void dpotrf_(const char* triangle, const int* size, double* matrix, const int* pitch, int* status,
             size_t);
void dtrtri_(const char* triangle, const char* diagonal, const int* size, double* matrix,
             const int* pitch, int* status, size_t, size_t);
void dgeqrf_(const int* rows, const int* columns, double* matrix, const int* pitch, double* scales,
             double* work, const int* workSize, int* status);
void dorgqr_(const int* rows, const int* columns, const int* reflections, double* matrix,
             const int* pitch, const double* scales, double* work, const int* workSize,
             int* status);
}

namespace cv::cvx::projection {
namespace {

/// For so few rows, LAPACK does twice the work of Gram and Schmidt's method, and no faster.
constexpr int maxGramSchmidtRows = 128;

/// Makes `row` a unit vector at right angles to the rows above it. False if it follows from them.
bool orthonormaliseRow(Mat_<double>& vectors, int row) {
    const Loops& simd = loops();
    const int length = vectors.cols;
    double* own = vectors[row];
    double square = simd.dot({own}, own, length);
    // A pass that removes little leaves no error worth a second.
    for (int pass = 0; pass < 3 && square > 1e-290 && square < 1e290; ++pass) {
        for (int above = 0; above < row; ++above)
            simd.addScaled({vectors[above]}, length, -simd.dot({vectors[above]}, own, length), own);
        const double before = std::exchange(square, row ? simd.dot({own}, own, length) : square);
        if (square > before / 2) {
            const double scale = 1 / std::sqrt(square);
            std::transform(own, own + length, own, [=](double value) { return value * scale; });
            return true;
        }
    }
    return false;
}

/// Spares the work on all other vectors. Empty if LAPACK's inverse iteration fails.
Eigen largestEigen(const Mat& symmetric, int count) {
    constexpr int blockSize = 64;
    const int size = symmetric.rows, first = size - count + 1, workSize = (blockSize + 6) * size,
              integerWorkSize = 10 * size;
    Mat_<double> matrix;
    symmetric.convertTo(matrix, CV_64F);
    Mat_<double> values(size, 1), vectors(count, size);
    std::vector<double> work(workSize);
    std::vector<int> integerWork(integerWorkSize), supports(size_t(2) * count);
    const double unused = 0, tolerance = 0;
    int found = 0, status = 0;
    dsyevr_("V", "I", "L", &size, matrix[0], &size, &unused, &unused, &first, &size, &tolerance,
            &found, values[0], vectors[0], &size, supports.data(), work.data(), &workSize,
            integerWork.data(), &integerWorkSize, &status, 1, 1, 1);
    Eigen eigen;
    if (status == 0 && found == count) {
        flip(values.rowRange(0, count), eigen.values, 0);
        flip(vectors, eigen.vectors, 0);
    }
    return eigen;
}

}  // namespace

// LAPACK stores by columns, so it sees the transpose of each Mat: its upper triangle is our lower.

Eigen eigenOf(const Mat& symmetric, int wanted) {
    const int size = symmetric.rows;
    if (size > 128 && wanted <= (size > 256 ? size / 8 : size / 16))
        if (Eigen largest = largestEigen(symmetric, wanted); !largest.values.empty())
            return largest;
    Eigen eigen{Mat_<double>(size, 1), {}};
    symmetric.convertTo(eigen.vectors, CV_64F);
    if (size <= maxSmallEigenSize && solveSmallEigen(eigen.vectors[0], size, eigen.values[0]))
        return eigen;
    std::vector<double> work(1);
    std::vector<int> integerWork(1);
    int status = 0;
    const auto call = [&](int workSize, int integerWorkSize) {
        dsyevd_("V", "L", &size, eigen.vectors[0], &size, eigen.values[0], work.data(), &workSize,
                integerWork.data(), &integerWorkSize, &status, 1, 1);
    };
    call(-1, -1);
    work.resize(size_t(work[0]));
    integerWork.resize(integerWork[0]);
    call(int(work.size()), int(integerWork.size()));
    if (status != 0)
        CV_Error(Error::StsNoConv, format("LAPACK's eigensolver failed with status %d", status));
    flip(eigen.values, eigen.values, 0);
    flip(eigen.vectors, eigen.vectors, 0);
    return eigen;
}

void orthonormalise(Mat_<double>& vectors) {
    int done = 0;
    while (vectors.rows <= maxGramSchmidtRows && done < vectors.rows &&
           orthonormaliseRow(vectors, done))
        ++done;
    if (done == vectors.rows)
        return;
    constexpr int blockSize = 64;
    const int length = vectors.cols, count = vectors.rows, pitch = int(vectors.step1()),
              workSize = blockSize * count;
    std::vector<double> scales(count), work(workSize);
    int status = 0;
    dgeqrf_(&length, &count, vectors[0], &pitch, scales.data(), work.data(), &workSize, &status);
    CV_Assert(status == 0);
    dorgqr_(&length, &count, &count, vectors[0], &pitch, scales.data(), work.data(), &workSize,
            &status);
    CV_Assert(status == 0);
}

bool invertCholesky(Mat_<double>& matrix) {
    const int size = matrix.rows;
    int status = 0;
    dpotrf_("U", &size, matrix[0], &size, &status, 1);
    if (status == 0)
        dtrtri_("U", "N", &size, matrix[0], &size, &status, 1, 1);
    for (int row = 0; row < size; ++row)
        std::fill(matrix[row] + row + 1, matrix[row] + size, 0);
    return status == 0;
}

}  // namespace cv::cvx::projection
