// The time of a 4K CV_32FC1 correlation against the kernel's size, by algorithm.
// perf/plot_convolution.py draws it.
#include "workloads/convolution_reference.hpp"
#include "workloads/workload.hpp"

#include <benchmark/benchmark.h>
#include <opencv2/cvx.hpp>

namespace {

void convolutionCurve(benchmark::State& state, int algorithm) {
    static const cv::Mat image = workloads::randomMatrix(2160, 3840, CV_32FC1);
    const cv::Mat kernel = workloads::denseKernel(int(state.range(0)));
    cvx::ConvolveOptions options;
    options.correlate = true;
    options.algorithm = algorithm;
    cv::UMat src, dst;
    image.copyTo(src);
    const auto once = [&] {
        cvx::convolve(src, dst, kernel, options);
        cv::ocl::finish();
    };
    once();
    for ([[maybe_unused]] auto iteration : state)
        once();
    state.SetLabel(cvx::lastExecution().algorithm);
    state.counters["error"] = workloads::sampledError(image, kernel, dst.getMat(cv::ACCESS_READ));
}

void inMicroseconds(benchmark::internal::Benchmark* curve) {
    curve->UseRealTime()->Unit(benchmark::kMicrosecond)->Iterations(50);
}

BENCHMARK_CAPTURE(convolutionCurve, auto, cvx::CONVOLVE_AUTO) -> DenseRange(1, 129)
    -> Apply(inMicroseconds);
BENCHMARK_CAPTURE(convolutionCurve, direct, cvx::CONVOLVE_DIRECT)
    ->DenseRange(3, 31, 4)
    ->Apply(inMicroseconds);
BENCHMARK_CAPTURE(convolutionCurve, tensor, cvx::CONVOLVE_TENSOR)
    ->DenseRange(3, 31, 4)
    ->Apply(inMicroseconds);
BENCHMARK_CAPTURE(convolutionCurve, fft, cvx::CONVOLVE_FFT)
    ->DenseRange(3, 31, 4)
    ->Apply(inMicroseconds);

}  // namespace
