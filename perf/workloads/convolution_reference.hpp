// The plain sum that benchmarks and tests hold convolutions to. It shares no code with cvx.
#pragma once

#include <opencv2/core.hpp>

#include <cmath>

namespace workloads {

/// The index that stands for `index` in a line of `length` pixels, or -1 for a zero.
inline int continuedIndex(int index, int length, int border) {
    while (index < 0 || index >= length) {
        if (border == cv::BORDER_CONSTANT)
            return -1;
        const int skipsEdge = border == cv::BORDER_REFLECT_101;
        if (border == cv::BORDER_REPLICATE || length == 1)
            index = index < 0 ? 0 : length - 1;
        else if (border == cv::BORDER_WRAP)
            index += index < 0 ? length : -length;
        else
            index = index < 0 ? -index - 1 + skipsEdge : 2 * length - 1 - skipsEdge - index;
    }
    return index;
}

inline double elementAt(const cv::Mat& image, int x, int y, int channel) {
    const int index = x * image.channels() + channel;
    switch (image.depth()) {
    case CV_8U:
        return image.ptr<uchar>(y)[index];
    case CV_8S:
        return image.ptr<schar>(y)[index];
    case CV_16U:
        return image.ptr<ushort>(y)[index];
    case CV_16S:
        return image.ptr<short>(y)[index];
    case CV_32S:
        return image.ptr<int>(y)[index];
    case CV_32F:
        return image.ptr<float>(y)[index];
    default:
        return image.ptr<double>(y)[index];
    }
}

/// Calls `visit(weight, pixel)` for each tap of a correlation whose first tap is at `corner`.
template <typename Visit>
void forEachTap(const cv::Mat& image, const cv::Mat_<double>& weights, cv::Point corner,
                int channel, int border, Visit visit) {
    for (int row = 0; row < weights.rows; ++row) {
        const int y = continuedIndex(corner.y + row, image.rows, border);
        for (int column = 0; column < weights.cols; ++column) {
            const int x = continuedIndex(corner.x + column, image.cols, border);
            visit(weights(row, column), x < 0 || y < 0 ? 0 : elementAt(image, x, y, channel));
        }
    }
}

/// How far a stored result is from `exact`, beyond what rounding and saturating to `depth` explain.
inline double excessError(double stored, double exact, int depth) {
    static const double limits[][2] = {
        {0, 255}, {-128, 127}, {0, 65535}, {-32768, 32767}, {INT_MIN, INT_MAX}};
    if (depth < CV_32F) {
        const double target =
            std::isnan(exact) ? 0 : std::clamp(exact, limits[depth][0], limits[depth][1]);
        return std::max(0.0, std::abs(stored - target) - 0.5);
    }
    if (!std::isfinite(exact) || !std::isfinite(stored))
        return stored == exact || (std::isnan(stored) && std::isnan(exact)) ? 0 : INFINITY;
    return std::abs(stored - exact);
}

/// The largest error of cv::filter2D's result `output` at its corners and at seeded places, as a
/// share of sum|kernel| x max|input|.
inline double sampledError(const cv::Mat& input, const cv::Mat_<double>& kernel,
                           const cv::Mat& output) {
    cv::RNG random(1);
    const auto near = [&](int length, int choice) {
        const int margin = random.uniform(0, std::min(length, 9));
        return choice == 0 ? margin : choice == 1 ? length - 1 - margin : random.uniform(0, length);
    };
    double worst = 0;
    for (int sample = 0; sample < 200; ++sample) {
        const int x = near(input.cols, sample % 5), y = near(input.rows, sample / 5 % 5);
        const int channel = sample % input.channels();
        long double sum = 0;
        forEachTap(input, kernel, {x - kernel.cols / 2, y - kernel.rows / 2}, channel,
                   cv::BORDER_DEFAULT, [&](double weight, double pixel) { sum += weight * pixel; });
        worst = std::max(
            worst, excessError(elementAt(output, x, y, channel), double(sum), output.depth()));
    }
    return worst / cv::norm(kernel, cv::NORM_L1) / cv::norm(input, cv::NORM_INF);
}

/// A seeded kernel of positive floats that sum to 1, and that is not separable.
inline cv::Mat denseKernel(int side) {
    cv::Mat kernel(side, side, CV_32F);
    cv::RNG(side).fill(kernel, cv::RNG::UNIFORM, 0.01, 1);
    return kernel / cv::sum(kernel)[0];
}

}  // namespace workloads
