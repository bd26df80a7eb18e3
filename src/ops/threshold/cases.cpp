#include "cases/case.hpp"

#include <opencv2/cvx/threshold.hpp>
#include <opencv2/imgproc.hpp>

#include <cmath>

namespace cv::cvx::cases {
namespace {

template <bool isAutomatic>
void thresholding(Job& job, Spec& spec) {
    const Mat image = job.inputs[0];
    const bool isTriangle = image.depth() == CV_8U && spec.choose(2);
    const int type = spec.choose(5) | (!isAutomatic ? 0
                                       : isTriangle ? THRESH_TRIANGLE
                                                    : THRESH_OTSU);
    const double level = elementAt(image, 0, 0);
    job.description += format(", type %d", type);
    job.passes = isAutomatic ? 1.5 : 1;
    job.call = [=](Arguments& a) { cvx::threshold(a.in[0], a.out[0], level, 100, type); };
    if (image.depth() != CV_8S && image.depth() != CV_32S)
        job.stock = [=](Arguments& a) { cv::threshold(a.in[0], a.out[0], level, 100, type); };
    job.reference = [=] {
        Mat unused;
        const double used = isAutomatic ? cv::threshold(image, unused, 0, 0, type) : level;
        const auto element = [=](int x, int y, int channel) {
            const double pixel = elementAt(image, x, y, channel);
            const double above[] = {100, 0, used, pixel, 0}, below[] = {0, 100, pixel, 0, pixel};
            return (pixel > used ? above : below)[type & THRESH_MASK];
        };
        return std::vector{Expected(image.size(), image.type(), 1, element)};
    };
}

void adaptive(Job& job, Spec& spec) {
    const int side = std::max(spec.window.width, 3), type = spec.choose(2),
              margin = spec.choose(9) - 2;
    job.passes = 2.5;
    job.call = [=](Arguments& a) {
        cvx::adaptiveThreshold(a.in[0], a.out[0], 200, ADAPTIVE_THRESH_MEAN_C, type, side, margin);
    };
    job.stock = [=](Arguments& a) {
        cv::adaptiveThreshold(a.in[0], a.out[0], 200, ADAPTIVE_THRESH_MEAN_C, type, side, margin);
    };
    job.reference = [=, image = job.inputs[0]] {
        const Bordered pixels(image, BORDER_REPLICATE | BORDER_ISOLATED);
        const auto element = [=, ones = Mat_<double>(side, side, 1)](int x, int y, int channel) {
            double sum = 0;
            pixels.forEachTap(ones, {x - side / 2, y - side / 2}, channel,
                              [&](double, double pixel) { sum += pixel; });
            const bool isAbove = pixels(x, y, channel) > std::round(sum / side / side) - margin;
            return isAbove == (type == THRESH_BINARY) ? 200 : 0;
        };
        return std::vector{Expected(image.size(), image.type(), side * side, element)};
    };
}

void selection(Job& job, Spec& spec) {
    std::vector<double> percents{1, 50, 99};
    for (int more = spec.choose(4); more > 0; --more)
        percents.push_back(spec.choose(1001) / 10.0);
    const Mat image = job.inputs[0];
    const Mat mask = spec.choose(2) ? noise(image.size(), CV_8U) > 99 : Mat();
    job.parameters = {mask};
    job.bound = 1e-15;
    job.call = [=](Arguments& a) { percentiles(a.in[0], percents, a.out[0], a.in[1]); };
    job.reference = [=] {
        std::vector<std::vector<double>> sorted(image.channels());
        for (int c = 0; c < image.channels(); ++c) {
            for (int y = 0; y < image.rows; ++y)
                for (int x = 0; x < image.cols; ++x)
                    if (const double value = elementAt(image, x, y, c);
                        !std::isnan(value) && (mask.empty() || mask.at<uchar>(y, x)))
                        sorted[c].push_back(value);
            std::sort(sorted[c].begin(), sorted[c].end());
        }
        const auto element = [=](int c, int row, int) {
            const double place = double(sorted[c].size() - 1) * (percents[row] / 100);
            const double low = sorted[c][size_t(place)], high = sorted[c][size_t(std::ceil(place))];
            return Value(low + (high - low) * std::fmod(place, 1.0), std::max(high, -low));
        };
        return std::vector{Expected({image.channels(), int(percents.size())}, CV_64F, 1, element)};
    };
}

}  // namespace

void thresholdCases(Cases& cases) {
    const Size tiny(23, 14);
    cases.add("threshold/fixed", thresholding<false>, Input::Image)
        .benchmark("threshold/8UC1", {ultraHd, CV_8UC1})
        .benchmark("threshold/32FC1", {ultraHd, CV_32FC1});
    cases.add("threshold/automatic", thresholding<true>, Input::Grey)
        .only({CV_8U, CV_16U})
        .check({tiny, CV_8U}, InPlace)
        .benchmark("threshold/otsu/8UC1", {ultraHd, CV_8UC1})
        .benchmark("threshold/otsu/16UC1", {ultraHd, CV_16UC1});
    cases.add("threshold/adaptive", adaptive, Input::Grey, OddWindow)
        .only({CV_8U})
        .check({tiny, CV_8U, {7, 7}}, InPlace)
        .benchmark("threshold/adaptive/51", {ultraHd, CV_8UC1, {51, 51}});
    cases.add("threshold/percentiles", selection, Input::Image, 0, 8.3e7)
        .check({tiny, CV_16U})
        .benchmark("percentiles/16UC1", {ultraHd, CV_16UC1})
        .benchmark("percentiles/32FC1", {ultraHd, CV_32FC1});
}

}  // namespace cv::cvx::cases
