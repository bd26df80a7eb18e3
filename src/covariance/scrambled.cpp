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

constexpr int stripWidth = 512;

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
    runtime::forbidFallback();  // The result may have been written over the samples.
    if (output)
        output->commit();
    return algorithm;
}

/// Subtracts from each column its mean, which goes to `mean`; or, with `isGiven`, what `mean`
/// holds.
void centreColumns(Mat_<double>& values, double* mean, bool isGiven) {
    const int width = values.cols;
    const auto subtract = [&](const double* centre) {
        for (int s = 0; s < values.rows; ++s)
            std::transform(values[s], values[s] + width, centre, values[s], std::minus());
    };
    if (isGiven)
        return subtract(mean);
    std::fill_n(mean, width, 0);
    // The second pass takes what rounding left of the mean.
    for (int pass = 0; pass < 2; ++pass) {
        double part[stripWidth];
        std::copy_n(values[0], width, part);
        for (int s = 1; s < values.rows; ++s)
            std::transform(part, part + width, values[s], part, std::plus());
        for (int k = 0; k < width; ++k)
            mean[k] += part[k] /= values.rows;
        subtract(part);
    }
}

/// The deviations, a sample in each row. Works on strips of variables, which stay in the cache.
Mat deviationsOf(const Request& request, Mat& mean) {
    const Mat samples = runtime::hostInput(request.x);
    const int count = int(request.samplesOf(samples)), variables = request.variablesOf(samples);
    const bool isGiven = !request.about.empty();
    const Mat_<double> given = runtime::hostInput(request.about).clone();
    if (request.meanX.needed())
        mean.create(request.meanSize(samples), request.resultDepth);
    Mat deviations(count, variables, request.resultDepth);
    const auto centreStrips = [&](const Range& strips) {
        Mat_<double> values;
        Mat transposed;
        for (int strip = strips.start; strip < strips.end; ++strip) {
            const int first = strip * stripWidth;
            const Range range(first, first + std::min(stripWidth, variables - first));
            if (request.byColumns)
                transpose(samples.rowRange(range), transposed);
            runtime::convertOnHost(request.byColumns ? transposed : samples.colRange(range), values,
                                   CV_64F);
            double centre[stripWidth];
            if (isGiven)
                std::copy_n(given[0] + first, range.size(), centre);
            centreColumns(values, centre, isGiven);
            values.convertTo(deviations.colRange(range), request.resultDepth);
            if (!mean.empty())
                Mat(1, range.size(), CV_64F, centre)
                    .convertTo(mean.reshape(1, 1).colRange(range), request.resultDepth);
        }
    };
    const Range strips(0, int(divUp(size_t(variables), stripWidth)));
    samples.total() > 30000 ? parallel_for_(strips, centreStrips, 4 * getNumThreads())
                            : centreStrips(strips);
    return deviations;
}

std::string onCpu(const Request& request, const Mat& zeros) {
    Mat mean;
    const Mat deviations = deviationsOf(request, mean);
    Request products = productsOf(deviations, zeros, request);
    products.byColumns = true;
    WeightTotals totals;
    std::string algorithm = runOnCpu(products, totals);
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
