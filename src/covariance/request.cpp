#include "covariance/request.hpp"

#include "runtime/arrays.hpp"

#include <opencv2/cvx/covariance.hpp>

#include <climits>

namespace cv::cvx::cov {
namespace {

constexpr double maxResultEntries = double(maxVariables) * maxVariables;

/// Beyond these, a total's terms, or their products with squared deviations, near a double's
/// limits.
constexpr double leastTotal = 1e-200, greatestTotal = 1e200;

[[noreturn]] void refuseScaleOfWeights() {
    refuse("weights or reliabilities are too small or too large to sum as doubles. Divide the "
           "reliabilities by the largest of them");
}

std::string describe(Size size) {
    return format("%d x %d", size.height, size.width);
}

bool isList(InputArray array) {
    return array.isMatVector() || array.isUMatVector() ||
           array.kind() == _InputArray::STD_ARRAY_MAT ||
           array.kind() == _InputArray::STD_VECTOR_VECTOR;
}

void validateOperand(const Request& request, InputArray operand, const char* name) {
    requireMatrix(operand, name);
    if (request.variablesOf(operand) > maxVariables)
        refuse(format("%s has %d variables, and the limit is %d. If samples and variables are "
                      "swapped, pass the other layout",
                      name, request.variablesOf(operand), maxVariables));
    if (request.samplesOf(operand) > INT_MAX)
        refuse(format("%s has more than 2^31 - 1 samples. Add parts of it to a "
                      "cvx::CovarianceAccumulator",
                      name));
}

void validateSets(const Request& request) {
    if (request.rects) {
        if (request.rects->empty())
            refuse("rects is empty. Give at least one rectangle");
        const Size size = request.x.size();
        int leastArea = INT_MAX;
        for (size_t i = 0; i < request.rects->size(); ++i) {
            const Rect& r = (*request.rects)[i];
            if (r.empty() || r.x < 0 || r.y < 0 || r.width > size.width - r.x ||
                r.height > size.height - r.y)
                refuse(format("rects[%zu] is empty or leaves the %s image. Clip it with &", i,
                              describe(size).c_str()));
            leastArea = std::min(leastArea, r.area());
        }
        divisorFor(WeightTotals::ofCount(leastArea), request);
        return;
    }
    const int length = request.byColumns ? request.x.cols() : request.x.rows();
    if (request.sets < 1 || length % request.sets != 0)
        refuse(format("sets is %d, but must be a positive divisor of the %d %s of samples",
                      request.sets, length, request.byColumns ? "columns" : "rows"));
    if (request.frequencies.empty() && request.reliabilities.empty())
        divisorFor(WeightTotals::ofCount(double(request.samplesOf(request.x)) / request.sets),
                   request);
}

}  // namespace

void refuse(const std::string& message) {
    CV_Error(Error::StsBadArg, message);
}

void requireMatrix(InputArray array, const char* name) {
    if (isList(array))
        refuse(format("%s is a list of arrays. Join them into one matrix with cv::vconcat", name));
    if (array.empty())
        refuse(format("%s is empty. Check that it was loaded or filled", name));
    if (array.dims() > 2)
        refuse(format("%s has %d dimensions. Reshape it to two", name, array.dims()));
    if (array.depth() > CV_64F)
        refuse(format("%s is %s. Convert it to a depth from CV_8U to CV_64F", name,
                      typeToString(array.type()).c_str()));
}

void requireResultDepth(int depth) {
    if (depth != CV_32F && depth != CV_64F)
        refuse(format("depth is %d, but must be CV_32F or CV_64F", depth));
}

void requireFits(OutputArray output, const char* name, Size size, int type) {
    if (!output.needed())
        return;
    const bool isVector = std::min(size.width, size.height) == 1;
    if (isList(output) || (output.isVector() && !isVector))
        refuse(format("%s is a list, but the result is one %s matrix. Pass a Mat or a UMat", name,
                      describe(size).c_str()));
    if (output.fixedType() && output.type() != type)
        refuse(format("%s can only hold %s, but the result is %s. Ask for its depth", name,
                      typeToString(output.type()).c_str(), typeToString(type).c_str()));
    const bool fitsTransposed =
        isVector && output.isMatx() && output.total() == size_t(size.area());
    if (output.fixedSize() && output.size() != size && !fitsTransposed)
        refuse(format("%s is fixed at %s, but the result is %s", name,
                      describe(output.size()).c_str(), describe(size).c_str()));
}

void deliver(const Mat& result, OutputArray output) {
    if (!result.data || (output.isMat() && output.getMatRef().data == result.data))
        return;
    if (output.isMat() && output.empty() && !output.fixedSize())
        output.getMatRef() = result;
    else
        runtime::copyOut(result, output);
}

bool isByColumns(int layout, InputArray samples) {
    if (layout != SAMPLES_IN_ROWS && layout != SAMPLES_IN_COLS)
        refuse(format("layout is %d, but must be SAMPLES_IN_ROWS or SAMPLES_IN_COLS", layout));
    if (layout == SAMPLES_IN_COLS && !samples.empty() && samples.channels() > 1)
        refuse("layout is SAMPLES_IN_COLS, but the samples of a multi-channel image are its "
               "pixels. Leave layout at its default");
    return layout == SAMPLES_IN_COLS;
}

void validateWeights(const Request& request, InputArray weights, const char* name) {
    if (weights.empty())
        return;
    requireMatrix(weights, name);
    if (weights.channels() != 1)
        refuse(
            format("%s has %d channels. Give one value for each sample", name, weights.channels()));
    const size_t count = request.samplesOf(request.x);
    if (request.isImage() && weights.size() != request.x.size())
        refuse(format("%s is %s, but must have the image's size, %s", name,
                      describe(weights.size()).c_str(), describe(request.x.size()).c_str()));
    if (!request.isImage() &&
        (weights.total() != count || std::min(weights.rows(), weights.cols()) != 1))
        refuse(format("%s is %s, but must be a vector with an entry for each of the %zu samples",
                      name, describe(weights.size()).c_str(), count));
}

void validate(const Request& request) {
    validateOperand(request, request.x, request.xName);
    if (request.y) {
        validateOperand(request, *request.y, "y");
        if (request.isImage() ? request.y->size() != request.x.size()
                              : request.samplesOf(*request.y) != request.samplesOf(request.x))
            refuse("y is " + describe(request.y->size()) + " and x is " +
                   describe(request.x.size()) + ", but they must hold the same samples");
    }
    requireResultDepth(request.resultDepth);
    validateWeights(request, request.mask, "mask");
    validateWeights(request, request.frequencies, "weights");
    validateWeights(request, request.reliabilities, "reliabilities");
    if (!request.mask.empty() && request.mask.depth() != CV_8U)
        refuse("mask is " + typeToString(request.mask.type()) +
               ", but must be CV_8U. Pass `mask != 0`, or pass it as weights");
    validateSets(request);

    const double resultRows = double(request.sets) * request.variablesOf(request.x);
    if (resultRows > INT_MAX ||
        resultRows * request.variablesOf(request.y.value_or(request.x)) > maxResultEntries)
        refuse("the results would have more than 2^32 entries. Pass fewer sets in each call");
    requireFits(request.covar, "covar", request.covarSize(), request.resultDepth);
    if (request.covar.needed() && request.covar.getObj() == request.meanX.getObj())
        refuse("covar and mean are the same array. Give each its own");
    requireFits(request.meanX, "mean", request.meanSize(request.x), request.resultDepth);
    if (request.y)
        requireFits(request.meanY, "meanY", request.meanSize(*request.y), request.resultDepth);
}

double divisorFor(const WeightTotals& totals, int ddof) {
    if (ddof < 0)
        refuse(format("ddof is %d, but must not be negative", ddof));
    if (totals.count == 0)
        refuse("there are no samples, or the mask and weights leave none");
    if (std::min(totals.weight, totals.trust) < leastTotal)
        refuseScaleOfWeights();
    const double loss = totals.trust / totals.weight;
    // One sample that outweighs all others leaves nothing of weight - loss but rounding errors.
    const bool cancels = loss > totals.weight / 2;
    const double divisor = ddof > 0 && cancels ? totals.pairs / totals.weight - (ddof - 1) * loss
                                               : totals.weight - ddof * loss;
    // What is left of exactly ddof weighted samples is rounding noise, not always zero.
    if (divisor <= 1e-15 * (ddof - 1) * loss || divisor <= 0)
        refuse(format("too few samples for ddof = %d: there are in effect %g. Add samples or "
                      "lower ddof",
                      ddof, totals.weight * (totals.weight / totals.trust)));
    return divisor;
}

double divisorFor(const WeightTotals& totals, const Request& request) {
    if (std::isnan(totals.count))
        refuse("weights or reliabilities hold a negative or non-finite value. Use 0 to leave a "
               "sample out");
    if (!(totals.weight + totals.trust <= greatestTotal))
        refuseScaleOfWeights();
    return request.ddof ? divisorFor(totals, *request.ddof) : request.divisor;
}

}  // namespace cv::cvx::cov
