#include "convolution/cpu.hpp"

#include "convolution/cpu_simd.hpp"

namespace cv::cvx::convolution {
namespace {

size_t widthOf(const Mat& image) {
    return size_t(image.cols) * image.channels();
}

/// Calls `run` with each row's index and a padded buffer of a row's length.
template <typename Work, typename Run>
void forEachRow(const Mat& image, const Run& run) {
    inParallel(image.rows, 10.0 * widthOf(image) * image.rows, [&](const Range& rows) {
        std::vector<Work> buffer(alignSize(widthOf(image), maxLanes));
        for (int y = rows.start; y < rows.end; ++y)
            run(y, buffer.data());
    });
}

/// The sum and the coverage of the output whose first tap is element `x` of row `y`.
std::pair<double, double> sumAnew(const SplitSource<Mat>& split, const Mat& weights, size_t x,
                                  int y) {
    const size_t channels = split.values.channels();
    double sum = 0, coverage = 0;
    for (int row = 0; row < weights.rows; ++row) {
        const double* const taps = weights.ptr<double>(row);
        const double* const values = split.values.ptr<double>(y + row) + x;
        const double* const presence = split.presence.ptr<double>(y + row) + x;
        double rowSum = 0, rowCoverage = 0;
        for (int tap = 0; tap < weights.cols; ++tap) {
            rowSum += taps[tap] * values[tap * channels];
            rowCoverage += taps[tap] * presence[tap * channels];
        }
        sum += rowSum;
        coverage += rowCoverage;
    }
    return {sum, coverage};
}

template <typename Work>
void compareAs(const Mat& observed, Mat blurred, const RatioLimits& limits) {
    const Source<Mat> source{observed, {}};
    const size_t width = widthOf(blurred);
    forEachRow<Work>(blurred, [&](int y, Work* seen) {
        readRow(source, {0, y}, observed.cols, allChannels, seen);
        const Work least = Work(limits.leastBlurred), share = Work(limits.leastShare);
        const Work unknown = Work(limits.unknownRatio);
        auto* const ratios = blurred.ptr<Work>(y);
        for (size_t x = 0; x < width; ++x)
            ratios[x] =
                std::max(seen[x], Work(0)) / std::max(std::max(ratios[x], least), seen[x] * share);
        for (size_t x = 0; x < width; ++x)
            if (!(std::abs(seen[x]) < noData))
                ratios[x] = unknown;
    });
}

template <typename Work>
void correctAs(Mat estimate, const Mat& correction) {
    const size_t width = widthOf(estimate);
    forEachRow<Work>(estimate, [&](int y, Work* /*buffer*/) {
        auto* const pixels = estimate.ptr<Work>(y);
        const auto* const factors = correction.ptr<Work>(y);
        for (size_t x = 0; x < width; ++x)
            pixels[x] = std::max(Work(0), pixels[x] * factors[x]);
    });
}

}  // namespace

HostBackend::Output::Output(OutputArray output, Size size, int type,
                            std::initializer_list<Mat> inputs)
    : output_(output) {
    const auto overlaps = [&](const Mat& input) {
        const Mat& own = output.getMatRef();
        return std::less<>()(own.datastart, input.dataend) &&
               std::less<>()(input.datastart, own.dataend);
    };
    isTemporary_ = !output.isMat() || std::any_of(inputs.begin(), inputs.end(), overlaps);
    if (!isTemporary_)
        output.create(size, type);
    array_ = isTemporary_ ? Mat(size, type) : output.getMat();
}

void HostBackend::Output::commit() const {
    if (isTemporary_)
        runtime::copyOut(array_, output_);
}

ConvolveAlgorithm HostBackend::correlate(const Job<Mat>& job, ConvolveAlgorithm forced) {
    const Problem problem = job.problem();
    const ConvolveAlgorithm algorithm = planOnHost(problem, forced, vectorBytes());
    if (algorithm == CONVOLVE_FFT)
        correlateFft(job, hostFftLength(problem));
    else
        correlateDirect(job, algorithm == CONVOLVE_SEPARABLE);
    return algorithm;
}

void HostBackend::splitMissing(const Source<Mat>& source, const Mat& mask, Point maskCorner,
                               const SplitSource<Mat>& split) {
    Mat values = split.values, presence = split.presence;
    const int channels = values.channels();
    const Rect maskArea(maskCorner, mask.size());
    forEachRow<double>(values, [&](int y, double* /*buffer*/) {
        auto *value = values.ptr<double>(y), *present = presence.ptr<double>(y);
        readRow(source, {0, y}, values.cols, allChannels, value);
        Point at(0, borderInterpolate(source.origin.y + y, source.image.rows, source.border));
        for (int x = 0; x < values.cols; ++x) {
            at.x = mask.empty()
                       ? -1
                       : borderInterpolate(source.origin.x + x, source.image.cols, source.border);
            const bool isMasked = maskArea.contains(at) && mask.at<uchar>(at - maskCorner) == 0;
            for (int channel = 0; channel < channels; ++channel, ++value, ++present) {
                const bool isMissing = isMasked || std::isnan(*value);
                *value = isMissing ? 0 : *value;
                *present = isMissing ? 0 : 1;
            }
        }
    });
}

void HostBackend::renormalise(const SplitSource<Mat>& split, const PartialSums<Mat>& partial,
                              const Target<Mat>& target, double delta) {
    const size_t width = widthOf(target.dst);
    forEachRow<double>(target.dst, [&](int y, double* results) {
        for (size_t x = 0; x < width; ++x) {
            double sum = partial.sums.ptr<double>(y)[x],
                   coverage = partial.coverages.ptr<double>(y)[x];
            if (partial.counts.ptr<double>(y)[x] < 0.5)
                coverage = 0;
            else if (std::abs(coverage) < partial.leastCoverage)
                std::tie(sum, coverage) = sumAnew(split, target.filter->weights(), x, y);
            results[x] = coverage == 0 ? NAN : sum / coverage;
        }
        writeRow(results, target.filter->sum(), delta, target.dst, {0, y}, target.dst.cols,
                 allChannels);
    });
}

void HostBackend::startEstimate(const Mat& estimate) {
    estimate.reshape(1).setTo(1);
}

void HostBackend::compareWithObserved(const Mat& observed, const Mat& blurred,
                                      const RatioLimits& limits) {
    (blurred.depth() == CV_64F ? compareAs<double> : compareAs<float>)(observed, blurred, limits);
}

void HostBackend::correctEstimate(const Mat& estimate, const Mat& correction) {
    (estimate.depth() == CV_64F ? correctAs<double> : correctAs<float>)(estimate, correction);
}

}  // namespace cv::cvx::convolution
