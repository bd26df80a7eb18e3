// The vectorised parts of the CPU path. Each is compiled for several instruction sets.
#pragma once

#include "convolution/job.hpp"

// Machines without SSE4 get the scalar code, which saves compiling for one more set.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS HWY_SSSE3
#endif

namespace cv::cvx::convolution {

/// The most elements in one of the CPU path's vectors. Buffers are padded to a multiple of this.
constexpr int maxLanes = 16;

/// Selects every channel, interleaved, in readRow and writeRow.
constexpr int allChannels = -1;

/// Converts `count` pixels from `start` on, which is relative to the origin of `source`.
template <typename Work>
void readRow(const Source<Mat>& source, Point start, int count, int channel, Work* row);

/// Stores `row` x `scale` + `delta`, rounded and saturated, in `count` pixels from `start` on.
/// Overwrites `row`, which is padded.
template <typename Work>
void writeRow(Work* row, double scale, double delta, const Mat& dst, Point start, int count,
              int channel);

/// The width of this machine's vectors.
int vectorBytes();

void correlateDirect(const Job<Mat>& job, bool separably);
void correlateFft(const Job<Mat>& job, Size length);

/// Calls `run` with ranges that cover `tasks`, on as many threads as `operations` in all repay.
template <typename Run>
void inParallel(int tasks, double operations, const Run& run) {
    constexpr double operationsOfThread = 1e6;
    const double ranges = std::min(operations / operationsOfThread, 4.0 * getNumThreads());
    if (ranges < 2 || tasks < 2)
        run(Range(0, tasks));
    else
        parallel_for_({0, tasks}, run, ranges);
}

}  // namespace cv::cvx::convolution
