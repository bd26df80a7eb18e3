#include "cases/case.hpp"
#include "cases/masks.hpp"

#include <opencv2/cvx/components.hpp>
#include <opencv2/cvx/median.hpp>
#include <opencv2/cvx/threshold.hpp>
#include <opencv2/imgproc.hpp>

#include <cmath>

namespace cv::cvx::cases {
namespace {

template <bool withStats>
void labelling(Job& job, Spec& spec) {
    const int connectivity = spec.choose(2) ? 4 : 8;
    job.description += format(", %d-way", connectivity);
    job.call = [=](Arguments& a) {
        withStats
            ? cvx::connectedComponentsWithStats(a.in[0], a.out[0], a.out[1], a.out[2], connectivity)
            : cvx::connectedComponents(a.in[0], a.out[0], connectivity);
    };
    job.stock = [=](Arguments& a) {
        withStats
            ? cv::connectedComponentsWithStats(a.in[0], a.out[0], a.out[1], a.out[2], connectivity)
            : cv::connectedComponents(a.in[0], a.out[0], connectivity);
    };
    job.reference = [=, mask = job.inputs[0]] {
        Mat labels, stats, centroids;
        cv::connectedComponentsWithStats(mask, labels, stats, centroids, connectivity);
        return withStats ? std::vector<Expected>{labels, stats, centroids}
                         : std::vector<Expected>{labels};
    };
}

void fillInStock(InputArray mask, OutputArray filled, int connectivity) {
    Mat framed;
    copyMakeBorder(mask, framed, 1, 1, 1, 1, BORDER_CONSTANT | BORDER_ISOLATED);
    // floodFill keeps coordinates in 16 bits. Labelling also gives 1 to what touches the frame.
    if (std::max(framed.rows, framed.cols) < USHRT_MAX)
        floodFill(framed, {0, 0}, 1, nullptr, 0, 0, connectivity);
    else
        cv::connectedComponents(Mat(framed == 0), framed, connectivity);
    compare(framed(Rect({1, 1}, mask.size())), 1, filled, CMP_NE);
}

void filling(Job& job, Spec& spec) {
    const int connectivity = spec.choose(2) ? 8 : 4;
    job.call = [=](Arguments& a) { fillHoles(a.in[0], a.out[0], connectivity); };
    job.stock = [=](Arguments& a) { fillInStock(a.in[0], a.out[0], connectivity); };
    job.reference = [=, mask = job.inputs[0]] {
        Mat filled;
        fillInStock(mask, filled, connectivity);
        return std::vector<Expected>{filled};
    };
}

void removal(Job& job, Spec& spec) {
    Mat labels, stats, centroids;
    const int count = cv::connectedComponentsWithStats(job.inputs[0], labels, stats, centroids);
    const int least = spec.between(1, 100, 4), most = spec.between(least, 1e4, 5000);
    const bool atEdge = spec.choose(2);
    job.inputs = {labels};
    job.call = [=](Arguments& a) {
        removeComponents(a.in[0], count, a.out[0], least, most, atEdge);
    };
    job.reference = [=] {
        const Rect inner(1, 1, labels.cols - 2, labels.rows - 2);
        std::vector<int> numbers(count);
        for (int label = 1, next = 1; label < count; ++label) {
            const int* row = stats.ptr<int>(label);
            const Rect box(row[0], row[1], row[2], row[3]);
            if (row[4] >= least && row[4] <= most && (!atEdge || (box & inner) == box))
                numbers[label] = next++;
        }
        const auto number = [=](int x, int y, int) { return numbers[labels.at<int>(y, x)]; };
        return std::vector{Expected(labels.size(), CV_32S, 1, number)};
    };
}

/// Two passes in long double, relative to each label's first pixel.
std::vector<Expected> plainMeasurements(const Mat_<int>& labels, int count, const Mat& image) {
    const int d = image.channels();
    Mat_<int> areas(count, 1, 0);
    Mat_<double> first(count, d), least(count, d, INFINITY), most(count, d, -INFINITY);
    std::vector<long double> sums(size_t(count) * d), products(sums.size() * d);
    const auto eachValue = [&](const auto& use) {
        for (int y = 0; y < labels.rows; ++y)
            for (int x = 0; x < labels.cols; ++x)
                for (int i = 0; i < d; ++i)
                    use(labels(y, x), x, y, i, elementAt(image, x, y, i));
    };
    eachValue([&](int label, int, int, int i, double value) {
        if ((areas(label) += i == 0) == 1)
            first(label, i) = value;
        least(label, i) = std::min(least(label, i), value);
        most(label, i) = std::max(most(label, i), value);
        sums[label * d + i] += static_cast<long double>(value) - first(label, i);
    });
    eachValue([&](int label, int x, int y, int i, long double value) {
        const auto centred = [&](int c, long double of) {
            return of - first(label, c) - sums[label * d + c] / areas(label);
        };
        for (int j = 0; j < d; ++j)
            products[(label * d + i) * d + j] +=
                centred(i, value) * centred(j, elementAt(image, x, y, j));
    });
    const auto total = [=](bool isMean) {
        return Expected({d, count}, CV_64F, 1, [=](int i, int label, int) {
            const double n = areas(label), scale = std::max(most(label, i), -least(label, i));
            const auto mean = double(first(label, i) + sums[label * d + i] / n);
            return isMean ? Value(mean, scale) : Value(n > 0 ? mean * n : 0, scale * n);
        });
    };
    const Expected covars({d, count * d}, CV_64F, 1, [=](int j, int row, int) {
        const int label = row / d, n = areas(label);
        const long double scale =
            std::sqrt(products[row * d + row % d] * products[(label * d + j) * d + j]);
        return Value(n > 1 ? double(products[row * d + j] / (n - 1)) : NAN,
                     double(scale / (n - 1)));
    });
    const Mat isEmpty = least > most;
    return {
        areas,       total(false), {least.setTo(NAN, isEmpty), 0}, {most.setTo(NAN, isEmpty), 0},
        total(true), covars};
}

/// The spec is that of the measured image.
void measuring(Job& job, Spec& spec) {
    Mat mask(spec.size, CV_8U), labels;
    (spec.choose(2) ? drawNoise : drawBlobs)(mask);
    const int count = cv::connectedComponents(mask, labels, 4) + spec.choose(2);
    const Mat image = job.inputs[0];
    job.inputs = {labels, image};
    job.bound = boundFor(CV_64F);
    job.call = [=](Arguments& a) {
        measureComponents(a.in[0], count, a.in[1], a.out[0], a.out[1], a.out[2], a.out[3], a.out[4],
                          a.out[5]);
    };
    job.reference = [=] { return plainMeasurements(labels, count, image); };
}

/// The mean colour of each object, as counting() finds it.
void countInStock(Arguments& a, int minArea) {
    const auto& t = a.temporary;
    cvtColor(a.in[0], t[0], COLOR_BGR2GRAY);
    cv::medianBlur(t[0], t[1], 5);
    cv::threshold(t[1], t[2], 0, 255, THRESH_BINARY_INV | THRESH_OTSU);
    fillInStock(t[2], t[3], 4);
    Mat_<int> stats;
    const int count = cv::connectedComponentsWithStats(t[3], t[4], stats, t[5]);
    const Mat image = a.in[0].getMat(), labels = t[4].getMat();
    const Rect inner(1, 1, image.cols - 2, image.rows - 2);
    Mat colours, isKept = Mat::zeros(image.size(), CV_8U);
    colours.push_back(Vec3d());
    for (int label = 1; label < count; ++label)
        if (const Rect box(stats(label, 0), stats(label, 1), stats(label, 2), stats(label, 3));
            stats(label, CC_STAT_AREA) >= minArea && (box & inner) == box) {
            const Mat own = labels(box) == label;
            colours.push_back(Vec3d(mean(image(box), own).val));
            isKept(box) |= own;
        }
    colours.at<Vec3d>(0) = Vec3d(mean(image, ~isKept).val);
    colours.reshape(1).copyTo(a.out[0]);
}

/// The steps of samples/count_objects.cpp, on dark objects where the mask is set.
void counting(Job& job, Spec& spec) {
    constexpr int minArea = 20;
    Mat image = noise(spec.size, CV_8UC3) / 4;
    add(image, Scalar::all(150), image, job.inputs[0] == 0);
    job.inputs = {image};
    job.bound = boundFor(CV_64F);
    job.call = [](Arguments& a) {
        const auto& t = a.temporary;
        cvtColor(a.in[0], t[0], COLOR_BGR2GRAY);
        cvx::medianBlur(t[0], t[1], 5);
        cvx::threshold(t[1], t[2], 0, 255, THRESH_BINARY_INV | THRESH_OTSU);
        fillHoles(t[2], t[3]);
        int count = cvx::connectedComponents(t[3], t[4]);
        count = removeComponents(t[4], count, t[5], minArea, INT_MAX, true);
        cvx::connectedComponentsWithStats(t[5], noArray(), t[6], t[7]);
        measureComponents(t[5], count, a.in[0], noArray(), noArray(), noArray(), noArray(),
                          a.out[0]);
    };
    job.stock = [](Arguments& a) { countInStock(a, minArea); };
    job.reference = [=] {
        Job onHost;
        onHost.inputs = {image};
        Arguments a(onHost, false);
        countInStock(a, minArea);
        return std::vector{Expected(a.results()[0], 255)};
    };
}

}  // namespace

void componentsCases(Cases& cases) {
    const Spec twoTilesAcross = maskOf({263, 5}, drawNoise),
               twoTilesDown = maskOf({9, 35}, drawNoise);
    Case& label = cases.add("components/label", labelling<false>, Input::Mask, 0, 4e8);
    Case& stats = cases.add("components/stats", labelling<true>, Input::Mask).check(twoTilesAcross);
    Case& fill =
        cases.add("components/fillHoles", filling, Input::Mask).check(twoTilesDown, InPlace);
    for (const auto& [name, draw] : masks)
        for (Case* c : {&label, &stats, &fill})
            c->benchmark(c->name + '/' + name, maskOf(ultraHd, draw));
    label.benchmark("components/label/large", maskOf({20000, 20000}, drawBlobs));
    cases.add("components/remove", removal, Input::Mask)
        .check(twoTilesDown, InPlace)
        .benchmark("components/remove/blobs", maskOf(ultraHd, drawBlobs));
    cases.add("components/count", counting, Input::Mask, HasSteps, 8.3e7)
        .benchmark("components/count/blobs", maskOf(ultraHd, drawBlobs));
    cases.add("components/measure", measuring, Input::Image, 0, 8.3e7)
        .check({{9, 7}, CV_32FC2})
        .benchmark("components/measure/8UC1", {ultraHd, CV_8UC1})
        .benchmark("components/measure/8UC3", {ultraHd, CV_8UC3})
        .benchmark("components/measure/32FC1", {ultraHd, CV_32FC1});
}

}  // namespace cv::cvx::cases
