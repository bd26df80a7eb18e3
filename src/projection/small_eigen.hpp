#pragma once

#include <cstddef>

namespace cv::cvx::projection {

/// Up to this size, LAPACK is no faster on one thread, and several times slower if it wakes others.
constexpr int maxSmallEigenSize = 384;

/// Finds the eigenvalues of a finite symmetric matrix, largest first, and replaces its rows with
/// their eigenvectors. False, with `matrix` unchanged, if the iteration does not converge.
bool solveSmallEigen(double* matrix, int size, double* values);

}  // namespace cv::cvx::projection
