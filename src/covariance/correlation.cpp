#include <opencv2/cvx/covariance.hpp>

#include "covariance/paths.hpp"
#include "runtime/arrays.hpp"
#include "runtime/builtin.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/scratch.hpp"

#include <utility>

namespace cv::cvx {
namespace {

std::string correlateOnDevice(cov::Request request, const runtime::DeviceTraits& traits) {
    const Size size = request.covarSize();
    const int depth = request.resultDepth;
    const runtime::Scratch scratch(size_t(size.width) * size.height * CV_ELEM_SIZE(depth));
    UMat covar = scratch.matrix(size.height, size.width, depth);
    const _OutputArray coefficients = std::exchange(request.covar, _OutputArray(covar));
    cov::WeightTotals totals;
    std::string algorithm = cov::runOnDevice(request, traits, totals);

    const runtime::DeviceOutput output(coefficients, size, depth);
    const UMat& result = output.array();
    runtime::builtinKernel("covariance/correlation.cl", "normalise",
                           runtime::Defines().set("REAL", runtime::depthName(depth)))
        .run(Size(int(alignSize(size.width, 32)), size.height), scratch.arg(),
             cv::ocl::KernelArg::PtrWriteOnly(result), int64_t(result.offset),
             int64_t(result.step[0]), size.width);
    output.commit();
    return algorithm;
}

template <typename Real>
void normalise(Mat_<Real> matrix) {
    Mat_<Real> spreads;
    cv::sqrt(matrix.diag(), spreads);
    for (int i = 0; i < matrix.rows; ++i)
        for (int j = 0; j < matrix.cols; ++j) {
            const Real ratio = matrix(i, j) / (spreads(i) * spreads(j));
            matrix(i, j) = std::isnan(ratio) ? ratio : i == j ? 1 : std::clamp<Real>(ratio, -1, 1);
        }
}

std::string correlateOnCpu(cov::Request request) {
    Mat matrix;
    const _OutputArray coefficients = std::exchange(request.covar, _OutputArray(matrix));
    cov::WeightTotals totals;
    std::string algorithm = cov::runOnCpu(request, totals);
    matrix.depth() == CV_32F ? normalise<float>(matrix) : normalise<double>(matrix);
    cov::deliver(matrix, coefficients);
    return algorithm;
}

}  // namespace

void correlation(InputArray samples, OutputArray coefficients, InputArray mask, InputArray weights,
                 int depth, int layout) {
    cov::Request request(samples);
    request.byColumns = cov::isByColumns(layout, samples);
    request.mask = mask;
    request.frequencies = weights;
    request.ddof = 0;
    request.resultDepth = depth;
    request.covar = coefficients;
    cov::validate(request);
    runtime::dispatch(
        samples.isUMat(),
        [&](const runtime::DeviceTraits& traits) { return correlateOnDevice(request, traits); },
        [&] { return correlateOnCpu(request); });
}

}  // namespace cv::cvx
