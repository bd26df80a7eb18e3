#include <opencv2/cvx/projection.hpp>

#include "projection/affine_map.hpp"
#include "projection/lapack.hpp"
#include "projection/singularity.hpp"
#include "runtime/arrays.hpp"

#include <functional>

namespace cv::cvx {
namespace {

using cov::refuse;

/// LAPACK counts its 2 n^2 words of work space in 32 bits.
constexpr int maxEigenSize = 32000;

/// Turns eigenvectors of the scrambled covariance into those of the normal one.
Mat_<double> unscramble(const Mat_<double>& vectors, InputArray data, const Mat& mean,
                        bool byColumns) {
    Mat deviations;
    runtime::convertOnHost(data, deviations, CV_64F);
    deviations = deviations.reshape(1, data.channels() > 1 ? int(data.total()) : deviations.rows);
    deviations -=
        repeat(Mat_<double>(mean), deviations.rows / mean.rows, deviations.cols / mean.cols);
    cov::Request request(deviations);
    request.byColumns = !byColumns;
    const Mat mapped = detail::AffineMap(vectors, {}, {}).onCpu(request, false);
    Mat_<double> result = byColumns ? Mat(mapped.t()) : mapped;
    // A component without variance, which n samples about their mean always have, is now rounding
    // noise that lies along the others.
    projection::orthonormalise(result);
    return result;
}

void analyse(PCA& pca, InputArray data, InputArray givenMean, int flags,
             const std::function<int(const Mat_<double>&)>& countToKeep) {
    if (flags & ~(PCA::DATA_AS_COL | PCA::USE_AVG))
        refuse(format("flags is %d, but must be DATA_AS_ROW or DATA_AS_COL", flags));
    cov::requireMatrix(data, "data");
    cov::Request shape(data);
    shape.byColumns = flags & PCA::DATA_AS_COL;
    if (shape.byColumns && shape.isImage())
        refuse("flags is DATA_AS_COL, but the pixels of a multi-channel image count as rows");
    const bool isScrambled = shape.samplesOf(data) < size_t(shape.variablesOf(data));
    if (std::min<size_t>(shape.samplesOf(data), shape.variablesOf(data)) > maxEigenSize)
        refuse(format("data has more than %d samples and variables both. Use fewer of either",
                      maxEigenSize));

    const int depth = std::max(CV_32F, data.depth());
    Mat covar, mean;
    if (!givenMean.empty())
        runtime::convertOnHost(givenMean, mean, depth);
    cvx::calcCovarMatrix(data, covar, mean,
                         COVAR_SCALE | (isScrambled ? COVAR_SCRAMBLED : COVAR_NORMAL) |
                             (shape.byColumns ? COVAR_COLS : COVAR_ROWS) |
                             (mean.empty() ? 0 : COVAR_USE_AVG),
                         depth);
    if (!checkRange(covar))
        refuse("data holds a NaN or an infinity. Replace such values, or drop their samples");
    const projection::Eigen eigen = projection::eigenOf(covar);
    const Mat_<double> values = max(eigen.values, 0);
    const int kept = countToKeep(values);

    Mat_<double> vectors = eigen.vectors.rowRange(0, kept);
    if (isScrambled)
        vectors = unscramble(vectors, data, mean, shape.byColumns);
    for (int i = 0; i < kept; ++i) {
        double least = 0, greatest = 0;
        minMaxIdx(vectors.row(i), &least, &greatest);
        if (greatest < -least)
            vectors.row(i) *= -1;
    }
    // New Mats, because copies of this object share the old ones.
    pca = PCA();
    pca.mean = mean;
    values.rowRange(0, kept).convertTo(pca.eigenvalues, depth);
    vectors.convertTo(pca.eigenvectors, depth);
}

cov::Request requestFor(const PCA& pca, InputArray input, const char* name) {
    if (pca.mean.empty() || pca.eigenvectors.empty() || pca.eigenvectors.channels() != 1 ||
        pca.mean.total() * pca.mean.channels() != size_t(pca.eigenvectors.cols))
        refuse("the PCA is empty, or its mean and eigenvectors do not match. Analyse data or read "
               "a model first");
    cov::Request request(input, name);
    // With one variable the mean has no orientation, so the input decides.
    request.byColumns =
        !request.isImage() && (pca.mean.total() > 1 ? pca.mean.cols == 1 : input.cols() > 1);
    request.resultDepth = std::max(CV_32F, pca.mean.depth());
    return request;
}

}  // namespace

PCA::PCA(InputArray data, InputArray givenMean, int flags, int maxComponents) {
    (*this)(data, givenMean, flags, maxComponents);
}

PCA::PCA(InputArray data, InputArray givenMean, int flags, double retainedVariance) {
    (*this)(data, givenMean, flags, retainedVariance);
}

PCA& PCA::operator()(InputArray data, InputArray givenMean, int flags, int maxComponents) {
    analyse(*this, data, givenMean, flags, [&](const Mat_<double>& values) {
        return maxComponents > 0 ? std::min(maxComponents, values.rows) : values.rows;
    });
    return *this;
}

PCA& PCA::operator()(InputArray data, InputArray givenMean, int flags, double retainedVariance) {
    if (!(retainedVariance > 0 && retainedVariance <= 1))
        refuse(
            format("retainedVariance is %g, but must be above 0 and at most 1", retainedVariance));
    analyse(*this, data, givenMean, flags, [&](const Mat_<double>& values) {
        const double wanted = retainedVariance * sum(values)[0];
        int kept = 1;
        for (double held = values(0); held < wanted && kept < values.rows; ++kept)
            held += values(kept);
        return kept;
    });
    return *this;
}

void PCA::project(InputArray samples, OutputArray result) const {
    const cov::Request request = requestFor(*this, samples, "samples");
    detail::AffineMap(eigenvectors, mean, {}).apply(request, result, false);
}

Mat PCA::project(InputArray samples) const {
    Mat result;
    project(samples, result);
    return result;
}

void PCA::backProject(InputArray coordinates, OutputArray result) const {
    const cov::Request request = requestFor(*this, coordinates, "coordinates");
    detail::AffineMap(Mat(eigenvectors.t()), {}, mean).apply(request, result, false);
}

Mat PCA::backProject(InputArray coordinates) const {
    Mat result;
    backProject(coordinates, result);
    return result;
}

void PCA::whiten(InputArray samples, OutputArray result, double regularisation) const {
    const cov::Request request = requestFor(*this, samples, "samples");
    projection::requireRegularisation(regularisation);
    if (eigenvalues.total() * eigenvalues.channels() != size_t(eigenvectors.rows))
        refuse("the PCA needs one eigenvalue for each eigenvector. Keep the same rows of both");
    const Mat_<double> variances = eigenvalues.clone().reshape(1, eigenvectors.rows);
    const double noise = regularisation > 0 ? 0
                                            : norm(variances, NORM_INF) *
                                                  projection::precisionOf(eigenvalues.depth());
    Mat_<double> matrix;
    eigenvectors.convertTo(matrix, CV_64F);
    for (int i = 0; i < matrix.rows; ++i) {
        if (!(variances(i) + regularisation > noise))
            refuse(format("component %d has no variance, so it cannot be whitened. Pass a "
                          "regularisation, or keep fewer components",
                          i));
        matrix.row(i) *= 1 / std::sqrt(variances(i) + regularisation);
    }
    detail::AffineMap(matrix, mean, {}).apply(request, result, false);
}

}  // namespace cv::cvx
