// When the CPU path's work is worth waking threads for. An operation is about one multiplication.
#pragma once

#include <opencv2/core/utility.hpp>

#include <algorithm>

namespace cv::cvx::runtime {

constexpr double operationsOfThread = 1e6;

/// Whether `operations` repay a second thread, however many the machine has.
inline bool repaysThreads(double operations) {
    return operations >= 2 * operationsOfThread;
}

/// How many of OpenCV's threads `operations` repay.
inline int threadsFor(double operations) {
    return repaysThreads(operations)
               ? int(std::min<double>(operations / operationsOfThread, getNumThreads()))
               : 1;
}

/// Calls `run` with ranges that cover `tasks`, on as many threads as `operations` in all repay.
template <typename Run>
void inParallel(int tasks, double operations, const Run& run) {
    if (repaysThreads(operations) && tasks > 1)
        parallel_for_({0, tasks}, run,
                      std::min(operations / operationsOfThread, 4.0 * getNumThreads()));
    else
        run(Range(0, tasks));
}

}  // namespace cv::cvx::runtime
