#include "projection/affine_map.hpp"

#include "runtime/arrays.hpp"
#include "runtime/dispatch.hpp"

#include <climits>

namespace cv::cvx::detail {
namespace {

Mat_<double> columnOf(const Mat& vector, int size) {
    Mat_<double> column(size, 1, 0.0);
    if (!vector.empty())
        runtime::convertOnHost(vector.clone().reshape(1, size), column, CV_64F);
    return column;
}

}  // namespace

AffineMap::AffineMap(const Mat_<double>& matrix, const Mat& centre, const Mat& bias,
                     bool isTriangular)
    : matrix_(matrix), centre_(columnOf(centre, matrix.cols)), bias_(columnOf(bias, matrix.rows)),
      isTriangular_(isTriangular) {}

std::pair<Mat, Mat> AffineMap::offsetsFor(int laneDepth) const {
    Mat centre;
    centre_.convertTo(centre, laneDepth);
    const Mat_<double> lost = Mat_<double>(centre) - centre_;
    return {centre.reshape(1, 1), Mat(bias_ + matrix_ * lost).reshape(1, 1)};
}

Size AffineMap::resultSize(const cov::Request& request, bool lengthOnly) const {
    const int count = int(request.samplesOf(request.x)), width = lengthOnly ? 1 : matrix_.rows;
    return lengthOnly && request.isImage() ? request.x.size()
           : request.byColumns             ? Size(count, width)
                                           : Size(width, count);
}

void AffineMap::apply(const cov::Request& request, OutputArray result, bool lengthOnly) const {
    const _InputArray& samples = request.x;
    cov::requireMatrix(samples, request.xName);
    cov::requireResultDepth(request.resultDepth);
    if (request.variablesOf(samples) != matrix_.cols)
        cov::refuse(format("%s has %d variables, but must have %d. Check the layout", request.xName,
                           request.variablesOf(samples), matrix_.cols));
    if (request.samplesOf(samples) > INT_MAX)
        cov::refuse(format("%s has more than 2^31 - 1 samples. Pass it in parts", request.xName));
    cov::requireFits(result, lengthOnly ? "distances" : "result", resultSize(request, lengthOnly),
                     request.resultDepth);
    runtime::dispatch(
        samples.isUMat(),
        [&](const runtime::DeviceTraits& traits) {
            return onDevice(request, result, lengthOnly, traits);
        },
        [&] {
            cov::deliver(onCpu(request, lengthOnly), result);
            return cpuAlgorithm(request);
        });
}

}  // namespace cv::cvx::detail
