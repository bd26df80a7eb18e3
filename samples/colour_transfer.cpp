// Gives one photograph the colour mean and covariance of another.
#include <opencv2/cvx.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <iostream>

namespace {

/// A power of a symmetric matrix. The floor keeps a grey image, whose covariance is singular,
/// usable.
cv::Matx33d power(const cv::Matx33d& matrix, double exponent) {
    cv::Vec3d values;
    cv::Matx33d vectors;
    cv::eigen(matrix, values, vectors);
    for (double& value : values.val)
        value = std::pow(std::max(value, 1.0), exponent);
    return vectors.t() * cv::Matx33d::diag(values) * vectors;
}

}  // namespace

int main(int argc, char** argv) try {
    const cv::CommandLineParser options(
        argc, argv,
        "{@source | building.jpg        | the photograph to recolour}"
        "{@style  | fruits.jpg          | the photograph whose colours to take}"
        "{output  | colour_transfer.jpg | the picture to write}"
        "{device  |                     | a selector}");
    cvx::ocl::selectDevice(options.get<std::string>("device"));
    cv::UMat source, style, recoloured;
    cv::imread(cv::samples::findFile(options.get<std::string>("@source"))).copyTo(source);
    cv::imread(cv::samples::findFile(options.get<std::string>("@style"))).copyTo(style);

    cv::Matx33d sourceCovar, styleCovar;
    cv::Vec3d sourceMean, styleMean;
    cvx::covariance(source, sourceCovar, sourceMean);
    cvx::covariance(style, styleCovar, styleMean);

    // Whiten the source's colours, then spread them as the style's are.
    const cv::Matx33d linear = power(styleCovar, 0.5) * power(sourceCovar, -0.5);
    cv::Mat affine, picture;
    cv::hconcat(linear, styleMean - linear * sourceMean, affine);
    cv::transform(source, recoloured, affine);

    cv::resize(style, style, {style.cols * source.rows / style.rows, source.rows});
    cv::hconcat(std::vector{source, style, recoloured}, picture);
    return cv::imwrite(options.get<std::string>("output"), picture) ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
