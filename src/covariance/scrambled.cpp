// Subtracts the mean, and gives the deviations to the usual kernels with samples and variables
// swapped.
#include "covariance/scrambled.hpp"

#include "covariance/paths.hpp"
#include "covariance/plan.hpp"
#include "runtime/arrays.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/scratch.hpp"

namespace cv::cvx::cov {
namespace {

Request productsOf(InputArray deviations, InputArray zeros, const Request& original) {
    Request request(deviations);
    request.byColumns = !original.byColumns;
    request.about = zeros;
    request.divisor = original.divisor;
    request.resultDepth = original.resultDepth;
    request.covar = original.covar;
    return request;
}

std::string onDevice(const Request& request, const Mat& zeros,
                     const runtime::DeviceTraits& traits) {
    using cv::ocl::KernelArg;
    const UMat samples = runtime::deviceInput(request.x);
    const int depth = request.resultDepth, variables = request.variablesOf(samples);
    const runtime::Defines defines = deviationDefines(samples.depth(), depth, traits);
    const runtime::Scratch scratch(samples.total() * CV_ELEM_SIZE(depth));
    const UMat deviations = scratch.matrix(samples.rows, samples.cols, depth);

    const bool hasMean = !request.about.empty();
    std::optional<runtime::DeviceOutput> output;
    if (!hasMean)
        output.emplace(request.meanX, request.meanSize(samples), depth,
                       std::initializer_list<UMat>{samples});
    const UMat mean = hasMean ? runtime::deviceInput(request.about) : output->array();
    runtime::builtinKernel("covariance/deviations.cl", "subtractMean", defines)
        .run(alignSize(variables, 64), KernelArg::PtrReadOnly(samples),
             matrixView(samples, request.byColumns), scratch.arg(),
             matrixView(deviations, request.byColumns),
             hasMean ? KernelArg::PtrReadOnly(mean) : KernelArg::PtrWriteOnly(mean),
             matrixView(mean, mean.rows > 1), int(hasMean), int(request.samplesOf(samples)),
             variables);

    WeightTotals totals;
    std::string algorithm = runOnDevice(productsOf(deviations, zeros, request), traits, totals);
    if (output)
        output->commit();
    return algorithm;
}

/// Subtracts a vector from each sample.
void subtractFromEach(Mat& samples, const Mat& vector, bool byColumns) {
    for (int row = 0; row < samples.rows; ++row)
        if (byColumns)
            samples.row(row) -= vector.at<double>(row);
        else
            samples.row(row) -= vector;
}

std::string onCpu(const Request& request, const Mat& zeros) {
    Mat deviations, mean;
    request.x.getMat().convertTo(deviations, CV_64F);
    if (request.about.empty()) {
        // The second pass takes what rounding left of the mean.
        mean = Mat::zeros(request.meanSize(request.x), CV_64F);
        for (int pass = 0; pass < 2; ++pass) {
            Mat_<double> part;
            reduce(deviations, part, request.byColumns, REDUCE_SUM);
            for (double& sum : part)
                sum /= double(request.samplesOf(deviations));
            subtractFromEach(deviations, part, request.byColumns);
            mean += part;
        }
    } else {
        request.about.getMat().convertTo(mean, CV_64F);
        subtractFromEach(deviations, mean, request.byColumns);
    }
    deviations.convertTo(deviations, request.resultDepth);
    mean.convertTo(mean, request.resultDepth);

    WeightTotals totals;
    std::string algorithm = runOnCpu(productsOf(deviations, zeros, request), totals);
    deliver(mean, request.meanX);
    return algorithm;
}

}  // namespace

void runScrambled(const Request& request) {
    const size_t count = request.samplesOf(request.x);
    if (count > maxVariables)
        refuse(format("samples has %zu samples, and the limit with COVAR_SCRAMBLED is %d. For "
                      "the usual covariance, add COVAR_NORMAL to flags",
                      count, maxVariables));
    const Mat zeros = Mat::zeros(1, int(count), request.resultDepth);
    validate(productsOf(request.x, zeros, request));
    requireFits(request.meanX, "mean", request.meanSize(request.x), request.resultDepth);
    runtime::dispatch(
        request.x.isUMat(),
        [&](const runtime::DeviceTraits& traits) { return onDevice(request, zeros, traits); },
        [&] { return onCpu(request, zeros); });
}

}  // namespace cv::cvx::cov
