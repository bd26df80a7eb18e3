#include "ops/convolution/cpu/path.hpp"

#include "image/strip.hpp"
#include "ops/convolution/cpu/simd.hpp"

namespace cv::cvx::convolution {
namespace {

size_t widthOf(const Mat& image) {
    return size_t(image.cols) * image.channels();
}

/// Calls `run` with ranges of a temporary's rows, and a zero of its type.
template <typename Run>
void inRows(const Mat& image, const Run& run) {
    runtime::inParallel(image.rows, 5.0 * widthOf(image) * image.rows, [&](const Range& rows) {
        image.depth() == CV_64F ? run(rows, 0.0) : run(rows, 0.0F);
    });
}

}  // namespace

Mat HostBackend::temporary(Size size, int type) {
    const size_t step =
        alignSize(size_t(size.width) * CV_MAT_CN(type), maxLanes) * CV_ELEM_SIZE1(type);
    return {size, type, temporaries_.emplace_back(step * size.height).as<uchar>(), step};
}

ConvolveAlgorithm HostBackend::correlate(const Job<Mat>& job, ConvolveAlgorithm forced) {
    if (job.workDepth == CV_32F && job.demands().exceedsFloats)
        return correlate({job.source, job.targets, CV_64F, job.delta, job.tolerance}, forced);
    if (Strip strip(job.outputSize(), job.kernelSize()); strip.repaysStacking()) {
        Job<Mat> stacked = job;
        stacked.source = {strip.stack(job.source), {}};
        for (Target<Mat>& target : stacked.targets)
            target.dst = strip.stackedOutputs(target.dst.type());
        const ConvolveAlgorithm algorithm = correlate(stacked, forced);
        for (size_t i = 0; i < job.targets.size(); ++i)
            strip.unstack(stacked.targets[i].dst, job.targets[i].dst);
        return algorithm;
    }
    const Problem problem = job.problem();
    const ConvolveAlgorithm algorithm = planOnHost(problem, forced, vectorBytes());
    if (algorithm == CONVOLVE_FFT)
        correlateFft(job, planHostFft(problem).first);
    else
        correlateDirect(job, algorithm == CONVOLVE_SEPARABLE);
    return algorithm;
}

void HostBackend::markKnown(const Mat& observed, Mat known, bool isAll) {
    const Source<Mat> source{observed, {}};
    inRows(known, [&](const Range& rows, auto zero) {
        using Work = decltype(zero);
        const RowReader<Work> reader(source, 0, observed.cols, allChannels);
        for (int y = rows.start; y < rows.end; ++y) {
            auto* const row = known.ptr<Work>(y);
            std::fill_n(row, known.step1(), Work(1));
            if (isAll || observed.depth() < CV_32F)
                continue;
            reader.read(y, row);
            std::transform(row, row + widthOf(known), row,
                           [](Work pixel) { return Work(std::abs(pixel) < noData); });
        }
    });
}

void HostBackend::compareWithObserved(const Mat& observed, Mat blurred, const RatioLimits& limits) {
    const Source<Mat> source{observed, {}};
    inRows(blurred, [&](const Range& rows, auto zero) {
        using Work = decltype(zero);
        const RowReader<Work> reader(source, 0, observed.cols, allChannels);
        std::vector<Work> seen(blurred.step1());
        const auto compare = rowSteps<Work>().compare;
        for (int y = rows.start; y < rows.end; ++y) {
            reader.read(y, seen.data());
            compare(seen.data(), limits, widthOf(blurred), blurred.ptr<Work>(y));
        }
    });
}

void HostBackend::correctEstimate(Mat estimate, const Mat& correction, const Mat& shares,
                                  Update update) {
    inRows(estimate, [&](const Range& rows, auto zero) {
        using Work = decltype(zero);
        const auto correct = rowSteps<Work>().correct;
        for (int y = rows.start; y < rows.end; ++y)
            correct(correction.ptr<Work>(y), shares.ptr<Work>(y), update, widthOf(estimate),
                    estimate.ptr<Work>(y));
    });
}

void HostBackend::storeEstimate(const Mat& estimate, const Mat& dst) {
    inRows(estimate, [&](const Range& rows, auto zero) {
        using Work = decltype(zero);
        const RowWriter<Work> writer(dst, Rect({}, dst.size()), allChannels, 1, 0);
        for (int y = rows.start; y < rows.end; ++y)
            writer.write(estimate.ptr<Work>(y), y);
    });
}

}  // namespace cv::cvx::convolution
