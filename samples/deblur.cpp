// Sharpens an out-of-focus photograph by Richardson-Lucy deconvolution, and writes it beside the
// blurred one. Without --blurred, the photograph is first defocused, so that the gain can be
// measured.
#include <opencv2/cvx.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <iostream>

namespace {

/// What an out-of-focus lens makes of a point of light.
cv::Mat disc(int radius) {
    cv::Mat psf = cv::Mat::zeros(2 * radius + 1, 2 * radius + 1, CV_32F);
    cv::circle(psf, {radius, radius}, radius, 1, cv::FILLED);
    return psf / cv::sum(psf)[0];
}

}  // namespace

int main(int argc, char** argv) try {
    const cv::CommandLineParser options(argc, argv,
                                        "{help h | | }{@image | butterfly.jpg | a photograph}"
                                        "{@output | deblurred.png | the picture to write}"
                                        "{radius | 5 | of the blur, in pixels}{iterations | 100 | }"
                                        "{blurred | | the photograph is out of focus already}"
                                        "{device | : | an OpenCL selector, or disabled}");
    const int radius = options.get<int>("radius"), iterations = options.get<int>("iterations");
    if (options.has("help") || !options.check() || radius < 0) {
        options.printErrors();
        options.printMessage();
        return options.has("help") ? 0 : 2;
    }
    cvx::ocl::selectDevice(options.get<std::string>("device"));

    const std::string path = cv::samples::findFile(options.get<std::string>("@image"));
    cv::UMat photograph, blurred, restored;
    cv::imread(path).copyTo(photograph);
    const cv::Mat psf = disc(radius);
    if (options.has("blurred"))
        blurred = photograph;
    else
        cvx::convolve(photograph, blurred, -1, psf, cvx::CONVOLVE_SAME, cv::BORDER_REFLECT);

    cvx::deconvolveRichardsonLucy(blurred, restored, -1, psf, iterations, cv::BORDER_REFLECT,
                                  [&](int done) {
                                      std::cerr << "\riteration " << done << " of " << iterations
                                                << (done == iterations ? "\n" : "");
                                      return true;
                                  });
    const cvx::Execution execution = cvx::lastExecution();
    std::cout << "Ran on " << execution.device << " with the " << execution.algorithm
              << " algorithm\n";

    const cv::Mat before = blurred.getMat(cv::ACCESS_READ),
                  after = restored.getMat(cv::ACCESS_READ);
    cv::Mat both;
    cv::hconcat(before, after, both);
    const auto output = options.get<std::string>("@output");
    if (!cv::imwrite(output, both))
        throw std::runtime_error("cannot write " + output);
    std::cout << "Wrote " << output << '\n';
    if (!options.has("blurred")) {
        const cv::Mat sharp = photograph.getMat(cv::ACCESS_READ);
        std::cout << cv::format("PSNR: %.1f dB before, %.1f dB after\n", cv::PSNR(sharp, before),
                                cv::PSNR(sharp, after));
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
