#include "convolution/trial.hpp"

#include "workloads/convolution_reference.hpp"

namespace {

const char* const algorithmNames[] = {"auto", "direct", "separable", "tensor", "fft"};

bool isOrdinary(double pixel) {
    return std::abs(pixel) < 1e20;
}

/// The image that the borders continue, in doubles, with NaN for masked pixels.
cv::Mat visiblePixels(const Trial& trial, cv::Point& corner) {
    cv::Mat image = support::toDoubles(trial.parent);
    if (!trial.mask.empty())
        for (int y = 0; y < trial.roi.height; ++y)
            for (int x = 0; x < trial.roi.width; ++x)
                if (trial.mask.at<uchar>(y, x) == 0)
                    std::fill_n(image(trial.roi).ptr<double>(y, x), image.channels(), NAN);
    const bool isolated = trial.options.borderType & cv::BORDER_ISOLATED;
    corner = isolated ? cv::Point() : trial.roi.tl();
    return isolated ? image(trial.roi) : image;
}

/// The first tap of the first output, relative to the ROI, and the number of outputs.
cv::Rect expectedOutputs(const Trial& trial) {
    const cv::Size reach = trial.kernel.size() - cv::Size(1, 1);
    if (trial.options.mode == cvx::CONVOLVE_VALID)
        return {{0, 0}, trial.roi.size() - reach};
    const cv::Rect full(-cv::Point(reach), trial.roi.size() + reach);
    if (trial.options.mode == cvx::CONVOLVE_FULL)
        return full;
    const cv::Point anchor = trial.options.anchor.x < 0
                                 ? cv::Point(trial.kernel.cols / 2, trial.kernel.rows / 2)
                                 : trial.options.anchor;
    return {trial.options.correlate ? -anchor : full.tl() + anchor, trial.roi.size()};
}

testing::AssertionResult failure(const Trial& trial) {
    const cvx::ConvolveOptions& options = trial.options;
    return testing::AssertionFailure()
           << cv::typeToString(trial.parent.type()) << trial.roi << " of " << trial.parent.size()
           << " to depth " << options.ddepth << ", kernel " << trial.kernel.size() << ", anchor "
           << options.anchor << ", mode " << options.mode << ", border " << options.borderType
           << ", " << cvx::lastExecution().algorithm << " on " << cvx::lastExecution().device
           << ": ";
}

testing::AssertionResult usedAlgorithm(const Trial& trial) {
    const cvx::Execution execution = cvx::lastExecution();
    const int asked = trial.options.algorithm;
    const int expected =
        asked == cvx::CONVOLVE_TENSOR && !execution.openCL ? cvx::CONVOLVE_DIRECT : asked;
    if (asked != cvx::CONVOLVE_AUTO && execution.algorithm != algorithmNames[expected])
        return failure(trial) << "expected " << algorithmNames[expected];
    return testing::AssertionSuccess();
}

}  // namespace

cv::RNG seeded() {
    return {0x9e3779b97f4a7c15 * (testing::GTEST_FLAG(random_seed) + 1)};
}

cv::Mat randomImage(cv::Size size, int type, cv::RNG& random) {
    static const double ranges[][2] = {{0, 256},    {-128, 128}, {0, 65536}, {-32768, 32768},
                                       {-1e9, 1e9}, {-100, 300}, {-100, 300}};
    cv::Mat image(size, type);
    const double* range = ranges[CV_MAT_DEPTH(type)];
    random.fill(image.reshape(1), cv::RNG::UNIFORM, range[0], range[1]);
    return image;
}

Trial::Trial(cv::Size size, int type, cv::Size kernelSize, int algorithm, cv::RNG& random)
    : parent(randomImage(size, type, random)), roi({}, size) {
    options.algorithm = algorithm;
    kernel = algorithm == cvx::CONVOLVE_SEPARABLE
                 ? randomImage({1, kernelSize.height}, CV_64F, random) *
                       randomImage({kernelSize.width, 1}, CV_64F, random)
                 : randomImage(kernelSize, CV_64F, random);
    kernel *= 1.5 / cv::norm(kernel, cv::NORM_L1);
}

void Trial::vary(cv::RNG& random, bool keepsAlignment) {
    options.borderType = random.uniform(0, 5) | (random(3) == 0 ? cv::BORDER_ISOLATED : 0);
    options.delta = random(2) ? random.uniform(-9.0, 9.0) : 0;
    options.anchor = {kernel.cols / 2, random.uniform(0, kernel.rows)};
    roi.y = random.uniform(0, parent.rows / 4 + 1);
    roi.height = parent.rows - roi.y - random.uniform(0, parent.rows / 4 + 1);
    if (!keepsAlignment) {
        options.correlate = random(2);
        options.anchor.x = random.uniform(0, kernel.cols);
        roi.x = random.uniform(0, parent.cols / 4 + 1);
        roi.width = parent.cols - roi.x - random.uniform(0, parent.cols / 4 + 1);
        options.mode =
            random.uniform(0, kernel.cols <= roi.width && kernel.rows <= roi.height ? 3 : 2);
    }
    if (parent.depth() >= CV_32F && random(2))
        for (const double special :
             {double(NAN), double(INFINITY), -double(INFINITY), 1e20F + 0.0, -3e30})
            if (random(2))
                setRandomPixel(special, random);
}

void Trial::setRandomPixel(double value, cv::RNG& random) {
    const int x = random.uniform(0, parent.cols * parent.channels());
    parent.reshape(1)({x, random.uniform(0, parent.rows), 1, 1}) = value;
}

testing::AssertionResult Trial::accepts(cv::InputArray result) const {
    const cv::Mat actual = support::download(result);
    const cv::Rect outputs = expectedOutputs(*this);
    const int depth = options.ddepth < 0 ? parent.depth() : options.ddepth;
    if (actual.size() != outputs.size() || actual.type() != CV_MAKETYPE(depth, parent.channels()))
        return failure(*this) << "the result is " << cv::typeToString(actual.type())
                              << actual.size();

    cv::Point corner;
    const cv::Mat image = visiblePixels(*this, corner);
    cv::Mat_<double> weights = cv::Mat_<double>(kernel).clone();
    if (!options.correlate)
        cv::flip(weights, weights, -1);
    double largest = 0;
    for (const double pixel : cv::Mat_<double>(image.reshape(1)))
        largest = std::max(largest, isOrdinary(pixel) ? std::abs(pixel) : 0);
    const double bound = (depth == CV_64F ? 1e-12 : 5e-6) * cv::norm(weights, cv::NORM_L1);
    const double deltaRounding =
        std::abs(options.delta) * (depth == CV_64F ? DBL_EPSILON : FLT_EPSILON);
    const bool skips = options.skipMissing || !mask.empty();

    for (int y = 0; y < actual.rows; ++y)
        for (int x = 0; x < actual.cols; ++x)
            for (int channel = 0; channel < actual.channels(); ++channel) {
                long double sum = 0, present = 0, all = 0;
                // A no-data pixel loosens the bound only for the outputs that cover it.
                double scale = largest;
                workloads::forEachTap(
                    image, weights, corner + outputs.tl() + cv::Point(x, y), channel,
                    options.borderType & ~cv::BORDER_ISOLATED, [&](double weight, double pixel) {
                        all += weight;
                        if (skips && std::isnan(pixel))
                            return;
                        sum += weight * pixel;
                        present += weight;
                        scale = std::isfinite(pixel) ? std::max(scale, std::abs(pixel)) : scale;
                    });
                const double exact = double(skips ? sum / present * all : sum) + options.delta;
                const double stored = workloads::elementAt(actual, x, y, channel);
                if (workloads::excessError(stored, exact, depth) > bound * scale + deltaRounding)
                    return failure(*this) << cv::format("%.17g for %.17g at (%d, %d), channel %d",
                                                        stored, exact, x, y, channel);
            }
    return testing::AssertionSuccess();
}

testing::AssertionResult Trial::passesOnHost() const {
    cv::Mat result;
    cvx::convolve(parent(roi), result, kernel, options, mask);
    const testing::AssertionResult used = usedAlgorithm(*this);
    return used ? accepts(result) : used;
}

testing::AssertionResult Trial::passesOnDevice() const {
    cv::UMat result;
    cvx::convolve(support::upload(parent)(roi), result, kernel, options, support::upload(mask));
    for (const testing::AssertionResult& check : {support::ranOnTestDevice(), usedAlgorithm(*this)})
        if (!check)
            return check;
    return accepts(result);
}
