// A running average over the frames of a video. It compiles once, whatever the rate, and runs on
// the CPU where there is no device. The frames are synthetic; cv::VideoCapture fills a UMat too.
#include <opencv2/cvx.hpp>

#include <iostream>

int main() try {
    if (!cvx::ocl::listDevices().empty())
        cvx::ocl::selectDevice("");

    //! [operation]
    const cvx::ocl::Elementwise blend("frame, mean, rate", "mean + rate * (frame - mean)");
    const cvx::Operation<cv::InputArray, cv::InputArray, cv::OutputArray, double> update(
        "running average",
        [&](const cv::UMat& frame, const cv::UMat& mean, cv::UMat& next, double rate) {
            blend.run({next, CV_32F}, frame, mean, rate);
        },
        [](const cv::Mat& frame, const cv::Mat& mean, cv::Mat& next, double rate) {
            cv::addWeighted(frame, rate, mean, 1 - rate, 0, next, CV_32F);
        });

    cv::UMat frame(360, 640, CV_8UC3), mean = cv::UMat::zeros(frame.size(), CV_32FC3), next;
    for (int n = 1; n <= 100; ++n) {
        frame.setTo(cv::Scalar::all(n));
        update(frame, mean, next, 1.0 / n);
        std::swap(mean, next);
    }
    //! [operation]

    const cvx::ocl::BuildCounts builds = cvx::ocl::buildCounts();
    const double level = cv::mean(mean.getMat(cv::ACCESS_READ))[0];
    std::cout << "100 frames on " << cvx::lastExecution().device << ": mean level " << level << ", "
              << builds.compiled << " compiled, " << builds.loaded << " loaded from the cache\n";
    const size_t expectedBuilds = cvx::lastExecution().openCL ? 1 : 0;
    return builds.compiled + builds.loaded == expectedBuilds && std::abs(level - 50.5) < 1e-3 ? 0
                                                                                              : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
