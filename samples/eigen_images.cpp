// Draws the mean and the leading principal components of Fashion-MNIST (Zalando Research, MIT
// licence).
#include <opencv2/cvx.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <zlib.h>

#include <iostream>

namespace {

constexpr int side = 28, count = 60000, headerBytes = 16;

cv::Mat readImages(const std::string& path) {
    cv::Mat images(count, side * side, CV_8U);
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    if (!file || gzseek(file.get(), headerBytes, SEEK_SET) != headerBytes ||
        gzread(file.get(), images.data, unsigned(images.total())) != int(images.total()))
        throw std::runtime_error("cannot read 60,000 images from " + path +
                                 "; install dataset-fashion-mnist");
    return images;
}

template <typename Pca>
Pca timed(const char* label, cv::InputArray images, int components) {
    cv::TickMeter timer;
    timer.start();
    Pca pca(images, cv::noArray(), cv::PCA::DATA_AS_ROW, components);
    timer.stop();
    std::cout << label << ": " << timer.getTimeMilli() << " ms\n";
    return pca;
}

}  // namespace

int main(int argc, char** argv) try {
    const cv::CommandLineParser options(
        argc, argv,
        "{@images | /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz | the training "
        "images}"
        "{output  | eigen_images.png | the picture to write}"
        "{device  | disabled         | a selector}"
        "{stock   |                  | also time cv::PCA}");
    constexpr int columns = 8, rows = 4;
    const cv::Mat images = readImages(options.get<std::string>("@images"));
    cvx::ocl::selectDevice(options.get<std::string>("device"));
    cv::UMat data;
    images.copyTo(data);
    const auto pca = timed<cvx::PCA>("cvx::PCA", data, rows * columns - 1);
    if (options.has("stock"))
        timed<cv::PCA>("cv::PCA", images, rows * columns - 1);

    cv::Mat sheet(rows * side, columns * side, CV_8U);
    for (int i = 0; i < rows * columns; ++i) {
        const cv::Mat tile = sheet(cv::Rect(i % columns * side, i / columns * side, side, side));
        const cv::Mat vector = i == 0 ? pca.mean : pca.eigenvectors.row(i - 1);
        cv::normalize(vector.reshape(1, side), tile, 0, 255, cv::NORM_MINMAX, CV_8U);
    }
    cv::resize(sheet, sheet, {}, 4, 4, cv::INTER_NEAREST);
    return cv::imwrite(options.get<std::string>("output"), sheet) ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
