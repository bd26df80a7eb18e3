// test_stress SELECTOR SELECTOR
// Eight threads switch devices 10,000 times in all, with stock and cvx work in between. It has no
// GoogleTest, so that it can be built for ThreadSanitizer.
#include <opencv2/cvx.hpp>

#include <iostream>
#include <thread>

#include <malloc.h>

// OpenCV and the drivers are not instrumented, so their own synchronisation is invisible.
extern "C" const char* __tsan_default_options() {
    return "ignore_noninstrumented_modules=1:halt_on_error=1";
}

namespace {

constexpr int threadCount = 8, warmUpSwitches = 50, switches = 1250;
constexpr int rows = 16, columnsEach = 8;

struct Shared {
    std::string selectors[2];
    /// Each thread counts in its own columns, so that the ROIs interleave in memory.
    cv::UMat counts;
    cv::UMat ones;
    cvx::ocl::Kernel increment{
        "kernel void increment(global int* values) { ++values[get_global_id(0)]; }", "increment"};
};

bool isAll(const cv::UMat& array, int value) {
    cv::Mat values;
    array.copyTo(values);
    return cv::countNonZero(values != value) == 0;
}

void work(const Shared& shared, int thread, int count) {
    cv::UMat mine = shared.counts.colRange(thread * columnsEach, (thread + 1) * columnsEach);
    cv::UMat carried = shared.ones.clone();
    for (int i = 0; i < count; ++i) {
        const cvx::ocl::DeviceInfo device =
            cvx::ocl::selectDevice(shared.selectors[(i + thread) % 2]);
        cv::add(mine, shared.ones, mine);
        if (i % 3 == 0)
            carried = cvx::ocl::toCurrentDevice(carried);
        shared.increment.run(carried.total(), cv::ocl::KernelArg::PtrReadWrite(carried));
        CV_Assert(cvx::ocl::currentDevice().selector == device.selector);
    }
    CV_Assert(isAll(carried, count + 1));
}

/// Not std::async, whose tasks run inside pthread_once, where the options above hide all races.
void runThreads(const Shared& shared, int count) {
    std::thread threads[threadCount];
    for (int i = 0; i < threadCount; ++i)
        threads[i] = std::thread(work, std::cref(shared), i, count);
    for (std::thread& thread : threads)
        thread.join();
}

long heapInUse() {
    const struct mallinfo2 heap = mallinfo2();
    return long(heap.uordblks + heap.hblkhd);
}

}  // namespace

int main(int argc, char** argv) try {
    CV_Assert(argc == 3);
    Shared shared{{argv[1], argv[2]}, {}, {}};
    // Only one device is open, so that the threads also race to open the other.
    cvx::ocl::selectDevice(argv[1]);
    cv::Mat(cv::Mat::zeros(rows, threadCount * columnsEach, CV_32S)).copyTo(shared.counts);
    cv::Mat(cv::Mat::ones(rows, columnsEach, CV_32S)).copyTo(shared.ones);

    runThreads(shared, warmUpSwitches);
    const long before = heapInUse();
    runThreads(shared, switches);
    CV_Assert(isAll(shared.counts, warmUpSwitches + switches));
    const long growth = heapInUse() - before;
    std::cout << threadCount * switches << " switches, " << cvx::ocl::hiddenTransfers().transfers
              << " hidden transfers, heap growth " << growth << " bytes\n";
    constexpr long smallestAllocation = 32;
    CV_Assert(growth < smallestAllocation * threadCount * switches);
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
