// The C++ side of overhead.py: prints the microseconds of the same tiny calls, one on each line.
#include <opencv2/cvx.hpp>

#include <iostream>

namespace {

template <typename Call>
void report(const Call& call) {
    constexpr int batches = 100, calls = 20;
    double best = INFINITY;
    for (int batch = 0; batch < batches; ++batch) {
        cv::TickMeter timer;
        timer.start();
        for (int i = 0; i < calls; ++i)
            call();
        cv::ocl::finish();
        timer.stop();
        best = std::min(best, timer.getTimeMicro() / calls);
    }
    std::cout << best << '\n';
}

}  // namespace

int main(int argc, char** argv) {
    const std::string selector = argc > 1 ? argv[1] : "";
    cvx::ocl::selectDevice(selector);
    cv::Mat host(8, 4, CV_32F), taps(3, 3, CV_32F), covar, mean, filtered;
    cv::randu(host, 0, 1);
    cv::randu(taps, 0, 1);
    cv::UMat src, deviceCovar, deviceMean, dst;
    host.copyTo(src);
    const cvx::ocl::Elementwise scale("a, x", "a * x");
    const cvx::ocl::Kernel fill("kernel void fill(global float* p, float a) { *p = a; }", "fill");

    report([&] { cvx::ocl::selectDevice(selector); });
    report([&] { cvx::covariance(host, covar, mean); });
    report([&] { cvx::covariance(src, deviceCovar, deviceMean); });
    report([&] { cvx::filter2D(host, filtered, -1, taps); });
    report([&] { cvx::filter2D(src, dst, -1, taps); });
    report([&] { scale.run(dst, 2.0, src); });
    report([&] { fill.run(1, dst, 2.0); });
}
