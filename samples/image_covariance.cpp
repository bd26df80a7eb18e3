// The main job: select a device, compute the colour covariance of a photograph, and time it.
#include <opencv2/cvx.hpp>
#include <opencv2/imgcodecs.hpp>

#include <iostream>

namespace {

/// The fastest of a few calls. The first call on a device also builds the kernels.
template <typename Call>
void printTime(const std::string& label, const Call& call) {
    double best = INFINITY;
    for (int i = 0; i < 6; ++i) {
        cv::TickMeter timer;
        timer.start();
        call();
        timer.stop();
        best = std::min(best, timer.getTimeMilli());
    }
    std::cout << cv::format("%10.3f ms  ", best) << label << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
    const cv::CommandLineParser options(argc, argv,
                                        "{help h |            | print this message}"
                                        "{@image | baboon.jpg | a colour image}"
                                        "{device |            | a selector, such as :GPU:0}");
    if (options.has("help")) {
        options.printMessage();
        return 0;
    }
    const std::string path = options.get<std::string>("@image");
    const cv::Mat photo =
        cv::imread(cv::samples::findFileOrKeep(path, true), cv::IMREAD_COLOR | cv::IMREAD_ANYDEPTH);
    if (photo.empty())
        throw std::runtime_error("cannot read " + path + " as an image");

    // An empty selector takes a GPU if there is one, else a CPU device.
    if (options.has("device") || !cvx::ocl::listDevices().empty())
        cvx::ocl::selectDevice(options.get<std::string>("device"));
    cv::UMat image, covar, mean;
    photo.copyTo(image);
    cvx::covariance(image, covar, mean);

    const cvx::Execution execution = cvx::lastExecution();
    std::cout << path << ", " << photo.cols << " x " << photo.rows << "\nmean (B, G, R):\n"
              << mean.getMat(cv::ACCESS_READ) << "\ncovariance:\n"
              << covar.getMat(cv::ACCESS_READ) << "\n\n";

    if (execution.openCL)
        printTime("cvx on " + execution.device + " " + cvx::ocl::currentDevice().name, [&] {
            cvx::covariance(image, covar, mean);
            cv::ocl::finish();
        });
    else
        std::cout << "Not on a device: " << execution.reason << ". `cvx doctor` tells more.\n";
    cv::Mat hostCovar, hostMean;
    printTime("cvx on the CPU path", [&] { cvx::covariance(photo, hostCovar, hostMean); });
    printTime("stock cv::calcCovarMatrix", [&] {
        cv::calcCovarMatrix(photo.reshape(1, int(photo.total())), hostCovar, hostMean,
                            cv::COVAR_NORMAL | cv::COVAR_ROWS);
    });
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
