// Transfers, streams, and sharing work between devices.
//   cvx_perf_pool --device=SELECTOR [--other=SELECTOR] [--gigabytes=20] [Google Benchmark's
//   options]
#include "workloads/convolution_reference.hpp"

#include <benchmark/benchmark.h>
#include <opencv2/core/utils/allocator_stats.hpp>
#include <opencv2/cvx.hpp>
#include <opencv2/imgproc.hpp>

#include <iostream>

namespace cv::ocl {
CV_EXPORTS utils::AllocatorStatisticsInterface& getOpenCLAllocatorStatistics();
}

namespace {

using benchmark::State;
using cv::Mat;
using cv::UMat;
using cvx::ocl::DevicePool;
using Call = std::function<void()>;

std::string device, other;
double gigabytes = 0;
const cv::Size fourK(3840, 2160);

Mat noise(cv::Size size, int type, bool pinned = false) {
    Mat array = pinned ? cvx::ocl::pinnedMat(size, type) : Mat(size, type);
    // Repeating a random block is far quicker than drawing gigabytes.
    Mat block(std::min(size.height, 1009), size.width, type);
    cv::randu(block, 0, 255);
    cv::parallel_for_({0, cv::divUp(size.height, block.rows)}, [&](const cv::Range& blocks) {
        for (int i = blocks.start; i < blocks.end; ++i) {
            const int first = i * block.rows, rows = std::min(block.rows, size.height - first);
            block.rowRange(0, rows).copyTo(array.rowRange(first, first + rows));
        }
    });
    return array;
}

double bytesOf(const Mat& array) {
    return double(array.total() * array.elemSize());
}

/// Times two calls in turn, after one warm run of each, and reports their medians.
void compare(State& state, double bytes, const Call& call, const Call& baseline) {
    std::vector<double> seconds[2];
    const auto time = [&](const Call& which) {
        const int64 start = cv::getTickCount();
        which();
        cv::ocl::finish();
        return double(cv::getTickCount() - start) / cv::getTickFrequency();
    };
    time(baseline);
    time(call);
    for ([[maybe_unused]] auto iteration : state) {
        seconds[1].push_back(time(baseline));
        state.SetIterationTime(seconds[0].emplace_back(time(call)));
    }
    for (std::vector<double>& times : seconds)
        std::sort(times.begin(), times.end());
    const size_t middle = seconds[0].size() / 2;
    state.counters["GB/s"] = bytes / seconds[0][middle] / 1e9;
    state.counters["base_GB/s"] = bytes / seconds[1][middle] / 1e9;
    state.counters["ratio"] = seconds[1][middle] / seconds[0][middle];
}

/// The baseline is copyTo with an ordinary Mat.
void transfer(State& state) {
    const bool up = state.range(0), pinned = state.range(1);
    const cv::Size size(3840, int(state.range(2)));
    Mat host = noise(size, CV_32F, pinned), ordinary = host.clone();
    UMat array = cvx::ocl::upload(host);
    compare(
        state, bytesOf(host),
        [&] { up ? cvx::ocl::upload(host, array) : cvx::ocl::download(array, host); },
        [&] { up ? ordinary.copyTo(array) : array.copyTo(ordinary); });
    CV_Assert(cv::norm(host, ordinary, cv::NORM_INF) == 0);
}

/// 24 frames from ordinary Mats. The baseline is stock copyTo, filter2D and copyTo.
void frameStream(State& state, int type, bool stockFilter) {
    constexpr int count = 24;
    const Mat frames[] = {noise(fourK, type), noise(fourK, type), noise(fourK, type)};
    const Mat kernel = workloads::denseKernel(int(state.range(0)));
    cvx::ocl::FramePipeline pipeline([&](const UMat& frame, UMat& result) {
        stockFilter ? cv::filter2D(frame, result, -1, kernel)
                    : cvx::filter2D(frame, result, -1, kernel);
    });
    Mat result, stockResult;
    UMat in, out;
    const auto pipelined = [&] {
        for (int n = 0; n < count; ++n) {
            if (pipeline.full())
                result = pipeline.pop();
            pipeline.push(frames[n % 3]);
        }
        while (!pipeline.empty())
            result = pipeline.pop();
    };
    compare(state, count * bytesOf(frames[0]), pipelined, [&] {
        for (int n = 0; n < count; ++n) {
            frames[n % 3].copyTo(in);
            cv::filter2D(in, out, -1, kernel);
            out.copyTo(stockResult);
        }
    });
    CV_Assert(workloads::sampledError(frames[(count - 1) % 3], kernel, result) < 5e-6);
}

/// A stream that comes through one host array, of range(0) MB, as often as it takes.
void covarianceStream(State& state) {
    const int variables = int(state.range(2));
    const double arrayBytes = std::min(double(state.range(0)) * 1e6, gigabytes * 1e9);
    const Mat samples = noise({variables, int(arrayBytes / 4 / variables)}, CV_32F, state.range(1));
    const int passes = cvRound(gigabytes * 1e9 / arrayBytes);
    const DevicePool pool(device);
    cvx::CovarianceAccumulator sums;
    cvx::accumulate(pool, samples.rowRange(0, std::min(samples.rows, int(6e8 / variables))), sums);

    auto& memory = cv::ocl::getOpenCLAllocatorStatistics();
    memory.resetPeakUsage();
    const int64 start = cv::getTickCount();
    for ([[maybe_unused]] auto iteration : state) {
        sums.clear();
        for (int pass = 0; pass < passes; ++pass)
            cvx::accumulate(pool, samples, sums);
    }
    const double seconds = double(cv::getTickCount() - start) / cv::getTickFrequency();
    CV_Assert(cvx::lastExecution().openCL && sums.count() == int64(passes) * samples.rows);
    state.counters["GB/s"] = double(state.iterations() * passes) * bytesOf(samples) / seconds / 1e9;
    state.counters["device_MB"] = double(memory.getPeakUsage()) / 1e6;
}

/// The baseline is stock copyTo, filter2D and copyTo of the whole image.
void largeImage(State& state) {
    const Mat image = noise({8192, 8192}, CV_32F), kernel = workloads::denseKernel(7);
    const DevicePool pool(device);
    cvx::ConvolveOptions options;
    options.correlate = true;
    Mat result, stockResult;
    UMat in, out;
    compare(
        state, bytesOf(image), [&] { cvx::convolve(pool, image, result, kernel, options); },
        [&] {
            image.copyTo(in);
            cv::filter2D(in, out, -1, kernel);
            out.copyTo(stockResult);
        });
    CV_Assert(workloads::sampledError(image, kernel, result) < 5e-6);
}

enum class Work { Jobs, Covariance, Convolution };

/// A pool of both devices. The baseline is a pool of the first.
void twoDevices(State& state, Work work, bool reproducible) {
    if (other.empty())
        return state.SkipWithError("needs --other");
    DevicePool one(device), two({device, other});
    const bool isGpu = one.devices()[0].type == "GPU";
    const int jobs = isGpu ? 400 : 32;
    const Mat kernel = workloads::denseKernel(11);
    const Mat input = work == Work::Jobs         ? noise({1920, 1080}, CV_32F)
                      : work == Work::Covariance ? noise({16, isGpu ? 1 << 25 : 1 << 21}, CV_32F)
                                                 : noise({4096, isGpu ? 1 << 15 : 1 << 12}, CV_32F);
    Mat result;
    const auto run = [&](DevicePool& pool) {
        const cvx::ChunkOptions chunks{0, reproducible, {}};
        if (work == Work::Covariance)
            cvx::covariance(pool, input, result, cv::noArray(), chunks);
        else if (work == Work::Convolution)
            cvx::convolve(pool, input, result, kernel, {}, chunks);
        else
            pool.forEach(jobs, [&](int) {
                thread_local UMat in, out;
                thread_local Mat filtered;
                cvx::ocl::upload(input, in);
                cvx::filter2D(in, out, -1, kernel);
                cvx::ocl::download(out, filtered);
            });
    };
    compare(
        state, bytesOf(input) * (work == Work::Jobs ? jobs : 1), [&] { run(two); },
        [&] { run(one); });
}

void repeated(benchmark::internal::Benchmark* benchmark) {
    benchmark->UseManualTime()->Iterations(3);
}

BENCHMARK(transfer)
    ->ArgNames({"up", "pinned", "rows"})
    ->ArgsProduct({{1, 0}, {1, 0}, {135, 540, 2160}})
    ->UseManualTime()
    ->Iterations(21);
BENCHMARK_CAPTURE(frameStream, 8UC1, CV_8UC1, false)->Arg(3)->Apply(repeated);
BENCHMARK_CAPTURE(frameStream, 8UC3, CV_8UC3, false)->Arg(3)->Arg(11)->Apply(repeated);
BENCHMARK_CAPTURE(frameStream, 32FC1, CV_32FC1, false)->Arg(3)->Apply(repeated);
BENCHMARK_CAPTURE(frameStream, 8UC3_stockFilter, CV_8UC3, true)->Arg(3)->Apply(repeated);
BENCHMARK(covarianceStream)
    ->ArgNames({"arrayMB", "pinned", "variables"})
    ->Args({1000, 1, 64})
    ->Args({2000, 0, 512})
    ->Args({20000, 0, 64})
    ->UseRealTime()
    ->Iterations(1);
BENCHMARK(largeImage)->Apply(repeated);
BENCHMARK_CAPTURE(twoDevices, jobs, Work::Jobs, true)->Apply(repeated);
BENCHMARK_CAPTURE(twoDevices, covariance, Work::Covariance, true)->Apply(repeated);
BENCHMARK_CAPTURE(twoDevices, convolution, Work::Convolution, true)->Apply(repeated);
BENCHMARK_CAPTURE(twoDevices, covarianceMixed, Work::Covariance, false)->Apply(repeated);
BENCHMARK_CAPTURE(twoDevices, convolutionMixed, Work::Convolution, false)->Apply(repeated);

}  // namespace

int main(int argc, char** argv) try {
    benchmark::Initialize(&argc, argv);
    const cv::CommandLineParser options(argc, argv, "{device | | }{other | | }{gigabytes | 20 | }");
    const cvx::ocl::DeviceInfo first = cvx::ocl::selectDevice(options.get<std::string>("device"));
    device = first.selector;
    other = options.get<std::string>("other");
    gigabytes = options.get<double>("gigabytes");
    benchmark::AddCustomContext("device", first.name);
    benchmark::SetDefaultTimeUnit(benchmark::kMillisecond);
    benchmark::RunSpecifiedBenchmarks();
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
