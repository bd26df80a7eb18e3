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

/// The lower-triangular inverse of L, where L L' is `symmetric`. Empty unless that is positive
/// definite.
Mat_<double> inverseCholesky(const Mat_<double>& symmetric);

}  // namespace cv::cvx::projection
