// The dense factorisations, by LAPACK.
#pragma once

#include <opencv2/core.hpp>

namespace cv::cvx::projection {

struct Eigen {
    Mat_<double> values;   ///< A column, largest first.
    Mat_<double> vectors;  ///< One in each row.
};

/// `symmetric` must be finite.
Eigen eigenOf(const Mat_<double>& symmetric);

/// Makes each row a unit vector, of either sign, at right angles to the rows above it. A row that
/// follows from those gets any such direction. There must be no more rows than columns.
void orthonormalise(Mat_<double>& vectors);

/// The lower-triangular inverse of L, where L L' is `symmetric`. Empty unless that is positive
/// definite.
Mat_<double> inverseCholesky(const Mat_<double>& symmetric);

}  // namespace cv::cvx::projection
