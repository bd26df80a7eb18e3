#include "projection/lapack.hpp"

#include <vector>

// The Fortran interface, which every LAPACK has. Each text argument's length follows the rest.
extern "C" {
void dsyevd_(const char* job, const char* triangle, const int* size, double* matrix,
             const int* pitch, double* values, double* work, const int* workSize, int* integerWork,
             const int* integerWorkSize, int* status, size_t, size_t);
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

// LAPACK stores by columns, so it sees the transpose of each Mat: its upper triangle is our lower.

Eigen eigenOf(const Mat_<double>& symmetric) {
    const int size = symmetric.rows;
    Eigen eigen{Mat_<double>(size, 1), symmetric.clone()};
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

Mat_<double> inverseCholesky(const Mat_<double>& symmetric) {
    const int size = symmetric.rows;
    Mat_<double> factor = symmetric.clone();
    int status = 0;
    dpotrf_("U", &size, factor[0], &size, &status, 1);
    if (status == 0)
        dtrtri_("U", "N", &size, factor[0], &size, &status, 1, 1);
    if (status != 0)
        return {};
    for (int row = 0; row < size; ++row)
        std::fill(factor[row] + row + 1, factor[row] + size, 0);
    return factor;
}

}  // namespace cv::cvx::projection
