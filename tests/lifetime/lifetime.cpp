// test_lifetime SELECTOR [CASE]
// Calls at the ends of threads and of the process. Without a case, it runs each in a process of its
// own. It has no GoogleTest, which is gone by then.
#include <opencv2/cvx.hpp>

#include <atomic>
#include <iostream>
#include <thread>

#include <pthread.h>
#include <unistd.h>

namespace {

using cv::Mat, cv::UMat;
using cvx::ocl::selectDevice;

const char* selector = nullptr;

/// Runs a function when it is destroyed.
struct Finally {
    ~Finally() {
        if (call)
            call();
    }
    std::function<void()> call;
};

/// Made before any static of cvx or of a driver, and so destroyed after them.
Finally atLast;

UMat upload(const Mat& matrix) {
    UMat array;
    matrix.copyTo(array);
    return array;
}

bool isAll(cv::InputArray array, double value) {
    Mat values;
    array.copyTo(values);
    return !values.empty() && cv::checkRange(values, true, nullptr, value - 1e-4, value + 1e-4);
}

/// The rows 0, 1, 2, 3, 4, whose variance is 2.5.
Mat ramp(int variables) {
    return cv::repeat(Mat(cv::Matx<float, 5, 1>(0, 1, 2, 3, 4)), 1, variables);
}

void checkCovariance(cv::InputArray samples) {
    Mat covar;
    cvx::covariance(samples, covar);
    CV_Assert(isAll(covar, 2.5) && !cvx::lastExecution().algorithm.empty());
}

void checkFilter(cv::InputArray ones) {
    Mat sums;
    cvx::filter2D(ones, sums, -1, Mat::eye(31, 31, CV_32F));
    CV_Assert(isAll(sums, 31));
}

/// No driver has this program in a cache.
int compileAndRun(int value) {
    const UMat result(1, 1, CV_32S);
    const std::string name = "f" + std::to_string(cv::getTickCount());
    cvx::ocl::Kernel("kernel void " + name + "(global int* out, int v) { *out = v; }", name)
        .run(1, result, value);
    Mat copy;
    result.copyTo(copy);
    return copy.at<int>(0);
}

void cpuPathInGlobalDestructor() {
    selectDevice("disabled");
    atLast.call = [] {
        checkCovariance(ramp(300));
        checkFilter(Mat::ones(99, 99, CV_32F));
        try {
            selectDevice("no such platform::");
        } catch (const cv::Exception& error) {
            CV_Assert(error.err.find("cvx doctor") != std::string::npos);
            return;
        }
        std::abort();
    };
    atLast.call();
}

/// Not every driver survives this. Where it fails, so may the next case.
[[maybe_unused]] void stockInGlobalDestructor() {
    selectDevice(selector);
    atLast.call = [ones = upload(Mat::ones(99, 99, CV_32F))] {
        UMat twos;
        cv::add(ones, ones, twos);
        CV_Assert(isAll(twos, 2));
    };
    atLast.call();
}

[[maybe_unused]] void umatsInGlobalDestructor() {
    selectDevice(selector);
    const UMat samples = upload(ramp(3)), ones = upload(Mat::ones(99, 99, CV_32F));
    cvx::CovarianceAccumulator accumulator;
    accumulator.add(samples);
    CV_Assert(cvx::lastExecution().openCL);
    const cvx::ocl::Elementwise twice("x", "2 * x");
    UMat twos;
    twice.run(twos, ones);
    atLast.call = [=] {
        UMat covar, again;
        accumulator.result(covar, cv::noArray(), 1, CV_32F);
        CV_Assert(isAll(covar, 2.5));
        checkCovariance(samples);
        checkFilter(ones);
        twice.run(again, ones);
        CV_Assert(isAll(again, 2));
    };
}

void threadLocalDestructor() {
    // It has no members, as MinGW frees a thread_local before it destroys it.
    struct AtEnd {
        ~AtEnd() { call(); }
        static void call() {
            checkCovariance(ramp(300));
            checkCovariance(upload(ramp(3)));
            CV_Assert(cvx::lastExecution().openCL);
            const cvx::ocl::DeviceScope off("disabled");
            checkCovariance(upload(ramp(3)));  // Its reason is a string on the heap.
        }
    };
    const auto work = [] {
        thread_local const AtEnd atEnd;
        selectDevice(selector);
        AtEnd::call();
    };
    for (int i = 0; i < 20; ++i)
        std::thread(work).join();
#ifndef _WIN32  // MinGW destroys the main thread's thread_locals when OpenCV has been unloaded.
    work();
#endif
}

void staticPoolWithJobs() {
    static std::atomic<int> total{0};
    atLast.call = [] { CV_Assert(total == 3); };
    static cvx::ocl::DevicePool pool(selector);
    pool.submit([] { total += compileAndRun(1); }).get();
    pool.submit([] { total += compileAndRun(1); });
    pool.submit([] { total += compileAndRun(1); });
}

void staticPipelineWithFrames() {
    static std::atomic<int> total{0};
    atLast.call = [] { CV_Assert(total == 2); };
    selectDevice(selector);
    static cvx::ocl::FramePipeline pipeline([](const UMat&, UMat&) { total += compileAndRun(1); });
    pipeline.push(ramp(3));
    pipeline.pop();
    pipeline.push(ramp(3));
}

void exitInJob() {
    static std::atomic<int> started{0}, total{0};
    atLast.call = [] { CV_Assert(total == 1); };
    static cvx::ocl::DevicePool other(selector), pool(selector);
    other.submit([] {
        ++started;
        total += compileAndRun(1);
    });
    pool.forEach(3, [](int) {
        while (!started)
            std::this_thread::yield();
        std::exit(0);
    });
    std::abort();
}

void exitInPipeline() {
    selectDevice(selector);
    static cvx::ocl::FramePipeline pipeline([](const UMat&, UMat&) { std::exit(0); });
    pipeline.push(ramp(3));
    pipeline.push(ramp(3));
    pipeline.pop();
    std::abort();
}

void jobThatAwaitsADestructor() {
    static std::promise<void> stop;
    static cvx::ocl::DevicePool pool(selector);
    static const Finally stopper{[] { stop.set_value(); }};
    pool.submit([] { stop.get_future().wait(); });
}

void umatsFromBeforeSelection() {
    cv::ocl::setUseOpenCL(false);
    const Mat ones(60, 70, CV_8U, cv::Scalar(1));
    const UMat old = upload(ones), view = ones.getUMat(cv::ACCESS_READ), output = upload(ones);
    selectDevice(selector);
    const UMat own = upload(ones);
    for (const UMat& operand : {old, view}) {
        cv::add(own, operand, output);
        CV_Assert(isAll(output, 2) && isAll(operand, 1));
        CV_Assert(cvx::ocl::deviceOf(operand).selector != "disabled");
    }
    // A kernel lets go of its arguments on a thread of the driver's.
    for (int wait = 0; wait < 5000 && own.u->urefcount > 1; ++wait)
        usleep(1000);
    CV_Assert(own.u->urefcount == 1);
}

/// Writers of other rows must not notice when a kernel moves the array.
void umatThatMovesWhileInUse() {
    const Mat ones(8, 4096, CV_8U, cv::Scalar(1));
    for (int round = 0; round < 300; ++round) {
        selectDevice("disabled");
        const UMat canvas = upload(Mat::zeros(3 * ones.rows, ones.cols, CV_8U));
        const auto part = [&](int i) {
            return canvas.rowRange(i * ones.rows, (i + 1) * ones.rows);
        };
        selectDevice(selector);
        const UMat own = upload(ones);
        auto copier = std::async(std::launch::async, [&] {
            for (int y = 0; y < ones.rows; ++y)
                ones.row(y).copyTo(part(0).row(y));
        });
        auto adder = std::async(std::launch::async, [&] {
            selectDevice(selector);
            cv::add(own, part(1), part(1));
        });
        cv::add(own, part(2), part(2));
        copier.get();
        adder.get();
        CV_Assert(isAll(canvas, 1));
    }
}

void umatSharedWithTheHost() {
    selectDevice(selector);
    const UMat shared = upload(ramp(3));
    const cvx::ocl::Elementwise zero("x", "0 * x");
    std::atomic<bool> done{false};
    // OpenCV holds a UMat's lock while it maps it, and the lock is not fair. Where mapping takes a
    // transfer, a thread that never rested would keep all others out.
    std::atomic<int> allowed{0};
    std::thread host([&] {
        selectDevice("disabled");
        for (UMat sum; !done; std::this_thread::yield())
            for (int i = allowed.exchange(0); i > 0; --i)
                cv::add(shared, shared, sum);
    });
    for (int round = 0; round < 2000; ++round) {
        allowed = 1 + round % 16;
        checkCovariance(shared);
        CV_Assert(cvx::lastExecution().openCL);
        UMat zeros;
        zero.run(zeros, shared);
        Mat copy;
        cvx::ocl::download(shared, copy);
        CV_Assert(isAll(zeros, 0) && cv::norm(copy, ramp(3)) == 0);
    }
    done = true;
    host.join();
}

void smallStack() {
    const auto work = [](void*) -> void* {
        selectDevice(selector);
        UMat sum;
        cv::add(upload(ramp(300)), upload(ramp(300)), sum);
        checkCovariance(upload(ramp(300)));
        CV_Assert(cvx::lastExecution().openCL);
        return nullptr;
    };
    work(nullptr);  // Compilers need more.
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_t thread;
    CV_Assert(pthread_create(&thread, &attributes, work, nullptr) == 0);
    pthread_join(thread, nullptr);
}

#ifdef _WIN32
constexpr const char* childCommand = R"(""%s" "%s" %s")";
void limitTime() {}  // An exit would end a thread that kept the time, so CTest does.
#else
// With these settings, glibc overwrites all that is freed.
constexpr const char* childCommand =
    "GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=165 '%s' '%s' %s";
void limitTime() {
    alarm(120);
}
#endif

#define CASE(name) std::make_pair(#name, name)
constexpr std::pair<const char*, void (*)()> cases[] = {CASE(cpuPathInGlobalDestructor),
#if OPENCV_IS_SHARED  // Else its own statics go before `atLast`, and no UMat works.
                                                        CASE(stockInGlobalDestructor),
                                                        CASE(umatsInGlobalDestructor),
#endif
                                                        CASE(threadLocalDestructor),
                                                        CASE(staticPoolWithJobs),
                                                        CASE(staticPipelineWithFrames),
                                                        CASE(exitInJob),
                                                        CASE(exitInPipeline),
                                                        CASE(jobThatAwaitsADestructor),
                                                        CASE(umatsFromBeforeSelection),
                                                        CASE(umatSharedWithTheHost),
                                                        CASE(umatThatMovesWhileInUse),
                                                        CASE(smallStack)};

}  // namespace

int main(int argc, char** argv) try {
    CV_Assert(argc == 2 || argc == 3);
    selector = argv[1];
    int failures = 0;
    for (const auto& [name, run] : cases) {
        if (argc == 2) {
            const std::string command = cv::format(childCommand, argv[0], selector, name);
            const bool failed = std::system(command.c_str()) != 0;
            std::cout << name << (failed ? " FAILED" : " passed") << std::endl;
            failures += failed;
        } else if (argv[2] == std::string(name)) {
            limitTime();
            run();
            return 0;
        }
    }
    CV_Assert(argc == 2);
    return failures;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
