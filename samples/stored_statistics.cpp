// Reads the matrix or image "samples" from a cv::FileStorage file, and writes its statistics to
// another.
#include <opencv2/cvx.hpp>

#include <iostream>

int main(int argc, char** argv) try {
    const cv::CommandLineParser options(
        argc, argv,
        "{@input  |                | a file with the matrix `samples`}"
        "{@output | statistics.yml | where to write the results}"
        "{device  |                | a selector, or disabled}");
    cv::Mat stored = cv::Mat_<float>({3, 2}, {0, 2, 1, 1, 2, 0});
    if (options.has("@input"))
        cv::FileStorage(options.get<std::string>("@input"), cv::FileStorage::READ)["samples"] >>
            stored;

    cvx::ocl::selectDevice(options.get<std::string>("device"));
    cv::UMat samples, covar, mean;
    stored.copyTo(samples);
    cvx::covariance(samples, covar, mean);
    const cvx::Execution execution = cvx::lastExecution();
    std::cout << execution.algorithm << " on " << execution.device << '\n';

    cv::FileStorage out(options.get<std::string>("@output"), cv::FileStorage::WRITE);
    out << "covar" << covar.getMat(cv::ACCESS_READ) << "mean" << mean.getMat(cv::ACCESS_READ);
    cvx::PCA(samples, cv::noArray(), cv::PCA::DATA_AS_ROW, 50).write(out);
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
