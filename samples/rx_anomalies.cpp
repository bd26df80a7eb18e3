// The Reed-Xiaoli detector: each pixel's Mahalanobis distance from the image's own distribution. It
// works on any number of bands; here they are a photograph's three.
#include <opencv2/cvx.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <iostream>

int main(int argc, char** argv) try {
    const cv::CommandLineParser options(argc, argv,
                                        "{@image | aero1.jpg        | a photograph}"
                                        "{output | rx_anomalies.jpg | the picture to write}"
                                        "{device |                  | a selector}");
    cvx::ocl::selectDevice(options.get<std::string>("device"));
    cv::UMat image, covar, mean, distances;
    cv::imread(cv::samples::findFile(options.get<std::string>("@image"))).copyTo(image);

    cvx::covariance(image, covar, mean);
    constexpr double roundingVariance = 1.0 / 12;
    cvx::mahalanobis(image, mean, covar, distances, roundingVariance, CV_32F);

    constexpr double brightestDistance = 6;
    cv::UMat levels, heat, picture;
    distances.convertTo(levels, CV_8U, 255 / brightestDistance);
    cv::applyColorMap(levels, heat, cv::COLORMAP_INFERNO);
    cv::hconcat(image, heat, picture);
    return cv::imwrite(options.get<std::string>("output"), picture) ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
