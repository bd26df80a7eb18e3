// The CPU path: sums about a guess at the mean, taken again in the rare case that the guess was
// poor.
#include "covariance/cpu_sums.hpp"
#include "covariance/paths.hpp"
#include "runtime/arrays.hpp"

namespace cv::cvx::cov {
namespace {

constexpr int maxPasses = 4;

Lane chooseLane(const Shape& shape) {
    if (shape.weighted() || shape.depth == CV_32S || shape.depth == CV_64F)
        return Lane::Double;
    // Short sums of products of bytes are exact even in floats.
    if (shape.depth <= CV_8S)
        return isNarrow(shape) ? Lane::Float : Lane::Pairs;
    return shape.resultDepth == CV_32F ? Lane::Float : Lane::Double;
}

/// The nearest value that a sample could have, which every lane holds exactly.
double nearestValue(double value, int depth) {
    return depth == CV_64F ? value : depth == CV_32F ? float(value) : std::nearbyint(value);
}

struct Moments {
    std::vector<double> pivots;
    Sums about;
    double weight;

    double offset(int variable) const { return about.sums[variable] / weight; }
};

Moments momentsOf(const SampleSet& set, double weight, int threads) {
    const int depth = set.shape().depth;
    Lane lane = chooseLane(set.shape());
    Moments moments{guessPivots(set), {}, weight};
    for (double& pivot : moments.pivots)
        pivot = nearestValue(pivot, depth);
    for (int pass = 1;; ++pass) {
        moments.about = sumAbout(set, moments.pivots, lane, threads);
        // An infinite sample spoils its variable just as a NaN does.
        for (double& sum : moments.about.sums)
            sum = std::isfinite(sum) ? sum : NAN;
        if (pass == maxPasses)
            return moments;
        const bool roundsLikeFloat = lane == Lane::Float && depth > CV_8S;
        bool repeats = false;
        for (int k = 0; k < int(moments.pivots.size()); ++k) {
            const double offset = moments.offset(k), meanSquare = moments.about.squares[k] / weight;
            const bool isInRange = std::isfinite(meanSquare) &&
                                   (meanSquare > 1e-28 || (meanSquare == 0 && offset == 0));
            const double better = nearestValue(moments.pivots[k] + offset, depth);
            if (roundsLikeFloat && !isInRange) {
                lane = Lane::Double;
                repeats = true;
            } else if (offset * offset > (roundsLikeFloat ? 0.2 : 0.9) * meanSquare &&
                       better != moments.pivots[k]) {
                // Subtracting the mean would cancel too large a share of the mean square.
                moments.pivots[k] = better;
                repeats = true;
            }
        }
        if (!repeats)
            return moments;
    }
}

template <typename Result>
void writeMean(const Request& request, const Moments& moments, int first, int set, Mat& mean) {
    const View view = meanView(request, mean);
    for (int k = 0; k < (request.meanIsColumn ? mean.rows : mean.cols); ++k) {
        uchar* entry = mean.data + set * view.setStep + k * view.variableStep;
        const double pivot = moments.pivots[first + k], offset = moments.offset(first + k);
        const auto rounded = Result(pivot + offset);
        *reinterpret_cast<Result*>(entry) = rounded;
        if (request.splitsMean)
            *reinterpret_cast<Result*>(entry + view.sampleStep) =
                Result((pivot - rounded) + offset);
    }
}

template <typename Result>
void writeCovariance(const Shape& shape, const Moments& moments, double divisor,
                     const Mat_<double>& about, int threads, Mat covar) {
    const double factor = 1 / divisor;
    std::vector<double> away(moments.pivots.size());
    for (int k = 0; k < int(about.total()); ++k)
        away[k] = (moments.pivots[k] - about(k)) + moments.offset(k);
    const int firstY = shape.cross ? shape.variablesX : 0;
    // Bands keep the mirrored writes within a few cache lines.
    constexpr int band = 16;
    const auto writeBands = [&](const Range& bands) {
        for (int top = bands.start * band; top < bands.end * band; top += band) {
            const int bottom = std::min(top + band, covar.rows);
            for (int i = top; i < bottom; ++i) {
                const double* products = moments.about.products[i];
                const double* sums = moments.about.sums.data() + firstY;
                const double offset = moments.offset(i), pull = moments.weight * away[i];
                auto* row = covar.ptr<Result>(i);
                for (int j = shape.cross ? 0 : i; j < covar.cols; ++j)
                    row[j] =
                        Result((products[j] - offset * sums[j] + pull * away[firstY + j]) * factor);
            }
            for (int j = top; !shape.cross && j < covar.cols; ++j)
                for (int i = top; i < std::min(bottom, j); ++i)
                    covar.at<Result>(j, i) = covar.at<Result>(i, j);
        }
    };
    const Range bands(0, divUp(covar.rows, band));
    threads > 1 && covar.total() > 65536 ? parallel_for_(bands, writeBands) : writeBands(bands);
}

struct Results {
    Mat covar, meanX, meanY;
};

/// The caller's own Mat if it can be written while the inputs are read, else a new one.
Mat targetFor(OutputArray output, Size size, int depth, const Inputs<Mat>& in) {
    if (!output.needed())
        return {};
    Mat own = output.isMat() ? output.getMat() : Mat();
    bool isSafe = own.dims == 2 && own.size() == size && own.type() == depth;
    for (const Mat* input : {&in.x, &in.y, &in.mask, &in.frequencies, &in.reliabilities})
        isSafe &= input->dataend <= own.datastart || own.dataend <= input->datastart;
    return isSafe ? own : Mat(size, depth);
}

template <typename Result>
void computeSets(const Request& request, const Inputs<Mat>& in, const Layout& layout,
                 const WeightTotals& totals, Results& out) {
    const Shape& shape = layout.shape;
    Mat_<double> about;
    runtime::convertOnHost(request.about, about, CV_64F);
    const int allThreads = getNumThreads();
    const bool splitsBySet = shape.sets >= 4 * allThreads;
    const int threads = splitsBySet ? 1 : allThreads;
    const auto compute = [&](const Range& sets) {
        for (int index = sets.start; index < sets.end; ++index) {
            const SampleSet set(request, in, layout, index);
            const WeightTotals own = shape.rects ? WeightTotals::ofCount(set.count()) : totals;
            const Moments moments = momentsOf(set, own.weight, threads);
            if (!out.covar.empty())
                writeCovariance<Result>(
                    shape, moments, divisorFor(own, request), about, threads,
                    out.covar.rowRange(index * shape.variablesX, (index + 1) * shape.variablesX));
            writeMean<Result>(request, moments, 0, index, out.meanX);
            writeMean<Result>(request, moments, shape.variablesX, index, out.meanY);
        }
    };
    splitsBySet ? parallel_for_({0, shape.sets}, compute) : compute({0, shape.sets});
}

}  // namespace

std::string runOnCpu(const Request& request, WeightTotals& totals) {
    Results out;
    std::string algorithm;
    {
        // A UMat must not be mapped when a result is copied to it.
        const Inputs<Mat> in{
            runtime::hostInput(request.x), request.y ? runtime::hostInput(*request.y) : Mat(),
            runtime::hostInput(request.mask), runtime::hostInput(request.frequencies),
            runtime::hostInput(request.reliabilities)};
        const Layout layout = layoutOf(request, in);
        const Shape& shape = layout.shape;
        algorithm = std::string(isNarrow(shape) ? "narrow, " : "tiles, ") +
                    (chooseLane(shape) == Lane::Double ? "double"
                     : shape.depth <= CV_8S            ? "integer"
                                                       : "float");
        totals = shape.masked || shape.weighted() ? summariseWeights({request, in, layout, 0})
                                                  : WeightTotals::ofCount(shape.count);
        divisorFor(totals, request);  // Refuses bad weights before any output is touched.
        if (totals.count == 0)
            return algorithm;
        out = {targetFor(request.covar, request.covarSize(), shape.resultDepth, in),
               targetFor(request.meanX, request.meanSize(in.x), shape.resultDepth, in),
               targetFor(request.meanY, request.meanSize(in.y), shape.resultDepth, in)};
        (shape.resultDepth == CV_32F ? computeSets<float>
                                     : computeSets<double>)(request, in, layout, totals, out);
    }
    deliver(out.covar, request.covar);
    deliver(out.meanX, request.meanX);
    deliver(out.meanY, request.meanY);
    return algorithm;
}

}  // namespace cv::cvx::cov
