// The leading eigenvectors of a covariance, found by block iteration where that pays.
#pragma once

#include "ops/projection/factorise.hpp"

#include <optional>

namespace cv::cvx::projection {

struct Spectrum {
    Eigen eigen;             ///< Empty if the covariance is not finite.
    Mat_<double> variances;  ///< Its diagonal, as a column.
};

/// Whether this thread's device may find so many components sooner than the host.
bool paysToIterate(int size, int wanted);

/// Nothing if the direct solver is likely to be sooner done, or more accurate.
std::optional<Spectrum> iterateOnHost(const Mat& covar, int wanted, int resultDepth);

/// At least the `wanted` leading components, to the precision of `resultDepth`. `covar` is of
/// floats or doubles.
Spectrum spectrumOf(InputArray covar, int wanted, int resultDepth);

}  // namespace cv::cvx::projection
