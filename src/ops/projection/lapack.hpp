// The factorisations at which an optimised LAPACK is faster than our own. Each
// gives nothing if the build has no LAPACK.
#pragma once

#include "ops/projection/factorise.hpp"

#include <optional>

namespace cv::cvx::projection::lapack {

bool isAvailable();

/// As projection::eigenOf. Also nothing if LAPACK is no faster for this size, or fails.
std::optional<Eigen> eigenOf(const Mat& symmetric, int wanted);

/// As projection::invertCholesky, but the upper triangle is left as it was. Nothing for a small
/// matrix.
std::optional<bool> invertCholesky(Mat_<double>& matrix);

}  // namespace cv::cvx::projection::lapack
