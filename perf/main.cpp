// Runs every workload, and the suites beside this file, under Google Benchmark.
//   cvx_perf [--device=SELECTOR] [Google Benchmark's options]
#include "workloads/workload.hpp"

#include <benchmark/benchmark.h>
#include <opencv2/cvx.hpp>

#include <iostream>

namespace {

using workloads::Workload;

template <typename Array>
void measure(benchmark::State& state, const Workload& workload, const Workload::Call& call) {
    Array input, output;
    workload.makeInput().copyTo(input);
    const auto once = [&] {
        call(input, output);
        if (std::is_same_v<Array, cv::UMat>)
            cv::ocl::finish();
    };
    once();
    for ([[maybe_unused]] auto iteration : state)
        once();
    state.counters[workload.flops > 0 ? "FLOP" : "bytes"] = {
        workload.flops + workload.bytes, benchmark::Counter::kIsIterationInvariantRate};
    state.SetLabel(workload.description);
}

template <typename Array>
void add(const Workload& workload, const char* suffix, const Workload::Call& call) {
    if (call)
        benchmark::RegisterBenchmark((workload.name + suffix).c_str(), measure<Array>, workload,
                                     call)
            ->UseRealTime()
            ->Unit(benchmark::kMicrosecond);
}

}  // namespace

int main(int argc, char** argv) try {
    benchmark::Initialize(&argc, argv);
    const cv::CommandLineParser options(argc, argv, "{device | | }");
    cvx::ocl::selectDevice(options.get<std::string>("device"));
    benchmark::AddCustomContext("device", cvx::ocl::currentDevice().name);
    cvx::setStrictMode(true);
    for (const Workload& workload : workloads::all()) {
        add<cv::UMat>(workload, "/UMat", workload.cvx);
        add<cv::Mat>(workload, "/Mat", workload.cvx);
        add<cv::Mat>(workload, "/stock", workload.stock);
    }
    benchmark::RunSpecifiedBenchmarks();
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
