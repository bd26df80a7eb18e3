#include <opencv2/cvx/projection.hpp>

#include "projection/affine_map.hpp"
#include "projection/lapack.hpp"
#include "projection/singularity.hpp"
#include "runtime/arrays.hpp"

namespace cv::cvx {
namespace {

/// The matrix W, lower triangular, with W covar W' = I.
Mat_<double> whiteningOf(const Mat_<double>& covar, double precision) {
    // On the correlation matrix, the test for singularity does not depend on the variables' units.
    Mat_<double> scales;
    pow(covar.diag(), -0.5, scales);
    Mat_<double> whitening;
    if (checkRange(scales)) {
        const Mat_<double> correlation = covar.mul(scales * scales.t());
        if (norm(correlation, correlation.t(), NORM_INF) > 1e-4)
            cov::refuse(
                "covar is not symmetric. Pass a covariance matrix, as cvx::covariance gives it");
        whitening = projection::inverseCholesky(correlation);
    }
    // The sum of squares is the trace of the inverse, at least 1 / the smallest eigenvalue.
    if (whitening.empty() || !(norm(whitening, NORM_L2SQR) * precision < 1))
        cov::refuse(
            "covar is singular: a variable is constant or follows from the others, or there "
            "were too few samples. Pass a larger regularisation, or drop those variables");
    return whitening.mul(repeat(scales.t(), covar.rows, 1));
}

}  // namespace

MahalanobisMetric::MahalanobisMetric(InputArray mean, InputArray covar, double regularisation) {
    cov::requireMatrix(covar, "covar");
    cov::requireMatrix(mean, "mean");
    const int size = covar.rows();
    if (covar.cols() != size || covar.channels() != 1)
        cov::refuse("covar must be a square matrix of one channel, as cvx::covariance gives it");
    if (size > cov::maxVariables)
        cov::refuse(format("covar has %d variables, and the limit is %d. Use fewer", size,
                           cov::maxVariables));
    if (mean.total() * mean.channels() != size_t(size))
        cov::refuse(
            format("mean has %zu values, but covar is %d x %d. Pass the two of one distribution",
                   mean.total() * mean.channels(), size, size));
    projection::requireRegularisation(regularisation);
    Mat_<double> matrix;
    runtime::convertOnHost(covar, matrix, CV_64F);
    const Mat centre = runtime::hostInput(mean);
    if (!checkRange(matrix) || !checkRange(centre))
        cov::refuse(
            "mean or covar holds a NaN or an infinity. Mask such samples when computing them");
    matrix.diag() += regularisation;
    whitening_ = std::make_shared<detail::AffineMap>(
        whiteningOf(matrix, projection::precisionOf(covar.depth())), centre, Mat(), true);
}

void MahalanobisMetric::distances(InputArray samples, OutputArray distances, int depth,
                                  int layout) const {
    cov::Request request(samples);
    request.byColumns = cov::isByColumns(layout, samples);
    request.resultDepth = depth;
    whitening_->apply(request, distances, true);
}

void mahalanobis(InputArray samples, InputArray mean, InputArray covar, OutputArray distances,
                 double regularisation, int depth, int layout) {
    MahalanobisMetric(mean, covar, regularisation).distances(samples, distances, depth, layout);
}

}  // namespace cv::cvx
