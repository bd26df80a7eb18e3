// The dense factorisations, on the host.
#pragma once

#include <opencv2/core.hpp>

#include <climits>

namespace cv::cvx::projection {

struct Eigen {
    Mat_<double> values;   ///< A column, largest first.
    Mat_<double> vectors;  ///< One in each row.
};

/// At least the `wanted` largest. `symmetric` must be finite.
Eigen eigenOf(const Mat& symmetric, int wanted = INT_MAX);

/// Roughly the microseconds that eigenOf takes for a few of the largest.
double eigenCost(int size);

/// Makes each row a unit vector, of either sign, at right angles to the rows above it. A row that
/// follows from those gets any such direction. There must be no more rows than columns.
void orthonormalise(Mat_<double>& vectors);

/// Replaces a symmetric matrix, of which the lower triangle is read, with the lower-triangular
/// inverse of L, where L L' is the matrix. False unless that is positive definite.
bool invertCholesky(Mat_<double>& matrix);

}  // namespace cv::cvx::projection
