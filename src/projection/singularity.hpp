// What whitening and the Mahalanobis distance share in judging a matrix singular.
#pragma once

#include "covariance/request.hpp"

namespace cv::cvx::projection {

/// A relative eigenvalue below this is rounding noise in a covariance of that depth.
inline double precisionOf(int depth) {
    return depth == CV_32F ? 5e-7 : 1e-13;
}

inline void requireRegularisation(double regularisation) {
    if (!(regularisation >= 0) || std::isinf(regularisation))
        cov::refuse(
            format("regularisation is %g, but must be finite and not negative", regularisation));
}

}  // namespace cv::cvx::projection
