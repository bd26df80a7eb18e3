#include "convolution/cpu.hpp"

#include "convolution/cpu_simd.hpp"

namespace cv::cvx::convolution {
namespace {

size_t widthOf(const Mat& image) {
    return size_t(image.cols) * image.channels();
}

/// Calls `run` with ranges of an image's rows.
template <typename Run>
void inRows(const Mat& image, const Run& run) {
    runtime::inParallel(image.rows, 5.0 * widthOf(image) * image.rows, run);
}

template <typename Work>
void compareAs(const Mat& observed, Mat blurred, const RatioLimits& limits) {
    const Source<Mat> source{observed, {}};
    const RowReader<Work> reader(source, 0, observed.cols, allChannels);
    const auto compare = rowSteps<Work>().compare;
    inRows(blurred, [&](const Range& rows) {
        std::vector<Work> seen(blurred.step1());
        for (int y = rows.start; y < rows.end; ++y) {
            reader.read(y, seen.data());
            compare(seen.data(), limits, widthOf(blurred), blurred.ptr<Work>(y));
        }
    });
}

template <typename Work>
void correctAs(Mat estimate, const Mat& correction) {
    const auto correct = rowSteps<Work>().correct;
    inRows(estimate, [&](const Range& rows) {
        for (int y = rows.start; y < rows.end; ++y)
            correct(correction.ptr<Work>(y), widthOf(estimate), estimate.ptr<Work>(y));
    });
}

template <typename Work>
void startAs(Mat estimate) {
    inRows(estimate, [&](const Range& rows) {
        std::fill_n(estimate.ptr<Work>(rows.start), rows.size() * estimate.step1(), Work(1));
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

std::array<Mat, 3> HostBackend::temporaries(Size size, int type) {
    const size_t step =
        alignSize(size_t(size.width) * CV_MAT_CN(type), maxLanes) * CV_ELEM_SIZE1(type);
    const auto image = [&] {
        return Mat(size, type, temporaries_.emplace_back(step * size.height).as<uchar>(), step);
    };
    return {image(), image(), image()};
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

void HostBackend::startEstimate(const Mat& estimate) {
    (estimate.depth() == CV_64F ? startAs<double> : startAs<float>)(estimate);
}

void HostBackend::compareWithObserved(const Mat& observed, const Mat& blurred,
                                      const RatioLimits& limits) {
    (blurred.depth() == CV_64F ? compareAs<double> : compareAs<float>)(observed, blurred, limits);
}

void HostBackend::correctEstimate(const Mat& estimate, const Mat& correction) {
    (estimate.depth() == CV_64F ? correctAs<double> : correctAs<float>)(estimate, correction);
}

}  // namespace cv::cvx::convolution
