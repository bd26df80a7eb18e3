#include "ops/projection/lapack.hpp"

#include <cfloat>
#include <cmath>
#include <vector>

#ifdef CVX_HAVE_LAPACK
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
}

// LAPACK stores by columns, so it sees the transpose of each Mat: its upper triangle is our lower.
namespace cv::cvx::projection::lapack {
namespace {

/// Up to these sizes, LAPACK is no faster on one thread, and several times slower if it wakes
/// others.
constexpr int maxOwnEigenSize = 384, maxOwnCholeskySize = 768;

/// Spares the work on all other vectors. Empty if LAPACK's inverse iteration fails.
Eigen largestEigen(const Mat& symmetric, int count) {
    constexpr int blockSize = 64;
    const int size = symmetric.rows, first = size - count + 1, workSize = (blockSize + 6) * size,
              integerWorkSize = 10 * size;
    // LAPACK's own scaling stops at 1e-146, where the squares of small entries still underflow.
    const double scale = std::scalbn(1.0, std::ilogb(std::max(norm(symmetric, NORM_INF), DBL_MIN)));
    Mat_<double> matrix;
    symmetric.convertTo(matrix, CV_64F, 1 / scale);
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
        flip(values.rowRange(0, count) * scale, eigen.values, 0);
        flip(vectors, eigen.vectors, 0);
    }
    return eigen;
}

}  // namespace

bool isAvailable() {
    return true;
}

std::optional<Eigen> eigenOf(const Mat& symmetric, int wanted) {
    const int size = symmetric.rows;
    if (size > 128 && wanted <= (size > 256 ? size / 8 : size / 16))
        if (Eigen largest = largestEigen(symmetric, wanted); !largest.values.empty())
            return largest;
    if (size <= maxOwnEigenSize)
        return {};
    Eigen eigen{Mat_<double>(size, 1), {}};
    symmetric.convertTo(eigen.vectors, CV_64F);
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
        return {};
    flip(eigen.values, eigen.values, 0);
    flip(eigen.vectors, eigen.vectors, 0);
    return eigen;
}

std::optional<bool> invertCholesky(Mat_<double>& matrix) {
    const int size = matrix.rows;
    if (size <= maxOwnCholeskySize)
        return {};
    int status = 0;
    dpotrf_("U", &size, matrix[0], &size, &status, 1);
    if (status == 0)
        dtrtri_("U", "N", &size, matrix[0], &size, &status, 1, 1);
    return status == 0;
}

}  // namespace cv::cvx::projection::lapack
#else
namespace cv::cvx::projection::lapack {

bool isAvailable() {
    return false;
}

std::optional<Eigen> eigenOf(const Mat& /*symmetric*/, int /*wanted*/) {
    return {};
}

std::optional<bool> invertCholesky(Mat_<double>& /*matrix*/) {
    return {};
}

}  // namespace cv::cvx::projection::lapack
#endif
