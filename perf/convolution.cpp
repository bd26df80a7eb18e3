// What the convolution workloads leave out, all on a 4K CV_32FC1 UMat: the time against the
// kernel's size, which perf/plot_convolution.py draws, and that of special pixels, banks and new
// weights.
#include "workloads/convolution_reference.hpp"
#include "workloads/workload.hpp"

#include <benchmark/benchmark.h>
#include <opencv2/cvx.hpp>

namespace {

using benchmark::State;
using workloads::denseKernel;

const cv::Mat& frame() {
    static const cv::Mat image = workloads::randomMatrix(2160, 3840, CV_32FC1);
    return image;
}

template <typename Call>
void measure(State& state, const cv::Mat& image, Call call) {
    cv::UMat src;
    image.copyTo(src);
    call(src);
    cv::ocl::finish();
    for ([[maybe_unused]] auto iteration : state) {
        call(src);
        cv::ocl::finish();
    }
    state.SetLabel(cvx::lastExecution().algorithm);
}

void convolutionCurve(State& state) {
    const cv::Mat kernel = denseKernel(int(state.range(0)));
    cv::UMat dst;
    measure(state, frame(), [&](const cv::UMat& src) { cvx::filter2D(src, dst, -1, kernel); });
    state.counters["error"] = workloads::sampledError(frame(), kernel, dst.getMat(cv::ACCESS_READ));
}

/// One pixel in 10,000 is NaN, and so is a square of 300 x 300.
void convolutionWithNans(State& state, bool skipMissing) {
    cv::Mat image = frame().clone();
    image.setTo(NAN, image < 255e-4);
    image({1000, 1000, 300, 300}) = NAN;
    cvx::ConvolveOptions options;
    options.skipMissing = skipMissing;
    const cvx::Convolver convolver(denseKernel(int(state.range(0))), options);
    cv::UMat dst;
    measure(state, image, [&](const cv::UMat& src) { convolver.apply(src, dst); });
}

void convolutionBankOf8(State& state) {
    std::vector<cv::Mat> kernels(8);
    for (size_t i = 0; i < kernels.size(); ++i)
        kernels[i] = denseKernel(int(state.range(0))) * double(i + 1);
    const cvx::Convolver bank(kernels);
    std::vector<cv::UMat> dst;
    measure(state, frame(), [&](const cv::UMat& src) { bank.applyBank(src, dst); });
}

void convolutionNewWeights(State& state) {
    cv::Mat kernel = denseKernel(int(state.range(0)));
    cv::UMat dst;
    measure(state, frame(), [&](const cv::UMat& src) {
        ++kernel.at<float>(0);
        cvx::filter2D(src, dst, -1, kernel);
    });
}

void inMicroseconds(benchmark::internal::Benchmark* family) {
    family->UseRealTime()->Unit(benchmark::kMicrosecond)->Iterations(50);
}

void atThreeSizes(benchmark::internal::Benchmark* family) {
    family->Arg(5)->Arg(15)->Arg(63)->Apply(inMicroseconds);
}

// Google Benchmark warns of more than 100 sizes in one family.
BENCHMARK(convolutionCurve)->DenseRange(1, 64)->Apply(inMicroseconds);
BENCHMARK(convolutionCurve)->DenseRange(65, 129)->Apply(inMicroseconds);
BENCHMARK_CAPTURE(convolutionWithNans, spread, false)->Apply(atThreeSizes);
BENCHMARK_CAPTURE(convolutionWithNans, skipped, true)->Apply(atThreeSizes);
BENCHMARK(convolutionBankOf8)->Apply(atThreeSizes);
BENCHMARK(convolutionNewWeights)->Apply(atThreeSizes);

}  // namespace
