// Each kind of call in each layout, against the reference.
#include "covariance/reference.hpp"
#include "support/instruction_set.hpp"

#include <rapidcheck/gtest.h>

namespace {

using namespace covariance_test;
using cv::noArray;
using support::download;
using testing::AssertionResult;

enum Kind { Plain, Masked, Weighted, Cross, Sets, Rects, Scrambled, List, Kinds };

struct Case {
    Hardware hardware;
    Kind kind;
    int height, width;  ///< Their product is the number of samples.
    int variables, depth, resultDepth;
    Form form;
    uint64_t seed = 1;

    int count() const { return height * width; }
    int layout() const { return isByColumns(form) ? cvx::SAMPLES_IN_COLS : cvx::SAMPLES_IN_ROWS; }
    cv::UMat arranged(const cv::Mat& rows) const { return arrange(rows, form, height); }
};

std::ostream& operator<<(std::ostream& out, const Case& c) {
    return out << "kind " << c.kind << ", " << c.height << " x " << c.width << " x " << c.variables
               << ' ' << cv::depthToString(c.depth) << " to " << cv::depthToString(c.resultDepth)
               << ", form " << c.form << ", hardware " << int(c.hardware) << ", seed " << c.seed;
}

/// Stretches of all, none, or some of the samples. Three samples always count.
Weights weightsFor(const Case& c) {
    cv::RNG rng(c.seed);
    Weights weights{cv::Mat(c.count(), 1, CV_8U), {}, {}};
    for (int s = 0, share = 0; s < c.count(); ++s) {
        share = rng.uniform(0, 100) ? share : rng.uniform(0, 4);
        weights.mask.at<uchar>(s) =
            s >= c.count() - 3 || rng.uniform(0, 3) < share ? 1 + s % 255 : 0;
    }
    if (c.kind == Weighted) {
        cv::Mat& values = c.seed % 2 ? weights.frequencies : weights.reliabilities;
        values.create(c.count(), 1, c.seed % 2 ? CV_16U : CV_32F);
        rng.fill(values, cv::RNG::UNIFORM, 0, 5);
        values.rowRange(c.count() - 3, c.count()) = 2;
    }
    return weights;
}

AssertionResult checkOneSet(const Case& c, const cv::Mat& samples) {
    const Weights weights = c.kind == Plain ? Weights() : weightsFor(c);
    cv::UMat covar, mean;
    cvx::covariance(c.arranged(samples), covar, mean, c.arranged(weights.mask),
                    c.arranged(weights.frequencies), 1, c.resultDepth, c.layout(),
                    c.arranged(weights.reliabilities));
    return matches(covar, mean, reference(samples, 1, weights));
}

AssertionResult checkCross(const Case& c, const cv::Mat& samples) {
    const Weights weights = c.seed % 2 ? Weights() : weightsFor(c);
    const cv::Range left(0, 1 + int(c.seed % (c.variables - 1))), right(left.end, c.variables);
    cv::UMat covar, meanY;
    cvx::crossCovariance(c.arranged(samples.colRange(left).clone()),
                         c.arranged(samples.colRange(right).clone()), covar, noArray(), meanY,
                         c.arranged(weights.mask), noArray(), 1, c.resultDepth, c.layout());
    const Reference joint = reference(samples, 1, weights);
    const cv::Mat_<double> variances = joint.covar.diag();
    if (auto result = meanMatches(meanY, joint.mean.colRange(right), variances.rowRange(right));
        !result)
        return result;
    return withinContract(covar, joint.covar(left, right), variances.rowRange(left),
                          variances.rowRange(right));
}

AssertionResult checkEach(const cv::Mat& covars, const cv::Mat& means,
                          const std::vector<cv::Mat>& sets) {
    for (int k = 0, size = covars.cols; k < int(sets.size()); ++k)
        if (auto result = matches(covars.rowRange(k * size, (k + 1) * size), means.row(k),
                                  reference(sets[k]));
            !result)
            return result << " in set " << k;
    return testing::AssertionSuccess();
}

AssertionResult checkSets(const Case& c, const cv::Mat& samples) {
    std::vector<cv::Mat> sets(c.height);
    for (int k = 0; k < c.height; ++k)
        sets[k] = samples.rowRange(k * c.width, (k + 1) * c.width);
    cv::UMat covars, means;
    cvx::covarianceOfSets(c.arranged(samples), c.height, covars, means, 1, c.resultDepth,
                          c.layout());
    return checkEach(download(covars), isByColumns(c.form) ? download(means).t() : download(means),
                     sets);
}

AssertionResult checkRects(const Case& c, const cv::Mat& samples) {
    cv::RNG rng(c.seed);
    const cv::Mat image = samples.reshape(c.variables, c.height);
    const bool areMany = c.seed % 2 && c.variables < 20;
    std::vector<cv::Rect> rects(areMany ? 300 : 3);
    std::vector<cv::Mat> sets;
    for (cv::Rect& rect : rects) {
        rect.width = rng.uniform(2, std::min(c.width, areMany ? 30 : INT_MAX) + 1);
        rect.height = rng.uniform(1, std::min(c.height, areMany ? 30 : INT_MAX) + 1);
        rect += cv::Point(rng.uniform(0, c.width - rect.width + 1),
                          rng.uniform(0, c.height - rect.height + 1));
        sets.push_back(image(rect).clone().reshape(1, rect.area()));
    }
    cv::UMat covars, means;
    cvx::covarianceOfRects(arrange(samples, c.seed % 3 ? ImageRoi : Image, c.height), rects, covars,
                           means, 1, c.resultDepth);
    return checkEach(download(covars), download(means), sets);
}

/// Here each of the case's variables is a sample.
AssertionResult checkScrambled(const Case& c) {
    const cv::Mat samples = hardSamples(c.variables, c.count(), c.depth, c.seed);
    cv::UMat covar, mean;
    if (c.kind == List) {
        std::vector<cv::UMat> images(samples.rows);
        for (int i = 0; i < samples.rows; ++i) {
            const cv::Mat image = samples.row(i).reshape(1, c.height);
            images[i] = i % 3 ? uploadAsRoi(image, i % 5) : support::upload(image);
        }
        cvx::calcCovarMatrix(images, covar, mean, cv::COVAR_SCRAMBLED, c.resultDepth);
    } else {
        cvx::calcCovarMatrix(arrange(samples, Form(c.form % Image), 1), covar, mean,
                             isByColumns(Form(c.form % Image)) ? cv::COVAR_COLS : cv::COVAR_ROWS,
                             c.resultDepth);
    }
    const ScrambledReference expected = scrambledReference(samples);
    if (auto result = meanMatches(download(mean).reshape(1, 1), expected.mean, expected.variances);
        !result)
        return result;
    return withinContract(covar, expected.products, expected.products.diag(),
                          expected.products.diag());
}

AssertionResult check(const Case& c) {
    const auto hardware = pretend(c.hardware);
    const auto checkKind = c.kind == Cross   ? checkCross
                           : c.kind == Sets  ? checkSets
                           : c.kind == Rects ? checkRects
                                             : checkOneSet;
    AssertionResult result =
        c.kind >= Scrambled ? checkScrambled(c)
                            : checkKind(c, hardSamples(c.count(), c.variables, c.depth, c.seed));
    return (result ? support::ranOnTestDevice() : result) << " (" << c << ')';
}

Case randomCase(uint32_t seed, Hardware hardware) {
    cv::RNG rng(uint64_t(seed) + 1);
    const auto upTo = [&](int least, double most) {
        return int(
            std::exp(rng.uniform(std::log(least), std::log(std::max<double>(least, most) + 1))));
    };
    const int variables = upTo(2, rng.uniform(0, 2) ? 8 : 300);
    const double most = std::min(4e5, 5e7 / variables / variables);
    const int height = upTo(1, std::min(600.0, most / 100));
    const auto kind = Kind(rng.uniform(0, Kinds));
    // Two images of one channel each would be taken as matrices.
    const int forms = kind == Cross && variables == 2 ? Image : ImageRoi + 1;
    return {hardware,
            kind,
            height,
            upTo(4, most / height),
            variables,
            rng.uniform(0, 7),
            rng.uniform(0, 2) ? CV_32F : CV_64F,
            Form(rng.uniform(0, forms)),
            uint64_t(rng.uniform(1, 1000))};
}

/// Each case builds a program, which takes PoCL too long. There this tests the CPU path.
RC_GTEST_PROP(Forms, HoldForAnyCase, (uint32_t seed)) {
    const cvx::ocl::DeviceInfo device = cvx::ocl::currentDevice();
    const bool isGpu = device.type == "GPU";
    const cvx::ocl::DeviceScope scope(isGpu ? device.selector : "disabled");
    for (uint32_t k = 0; k < (isGpu ? 1 : 8); ++k) {
        const support::InstructionSet instructions(k);
        const AssertionResult result =
            check(randomCase(seed + k, seed % 4 ? Hardware::Own : Hardware::Gpu));
        RC_LOG() << result.message() << '\n';
        RC_ASSERT(bool(result));
    }
}

class EachForm : public testing::TestWithParam<Case> {};

TEST_P(EachForm, MeetsTheContract) {
    EXPECT_TRUE(check(GetParam()));
}

using H = Hardware;
const Case cases[] = {
    {H::Tensor, Masked, 37, 211, 3, CV_8U, CV_64F, ImageRoi},
    {H::Tensor, Masked, 20, 150, 21, CV_16S, CV_64F, Rows},
    {H::Gpu, Weighted, 9, 101, 2, CV_32F, CV_64F, RowsRoi},
    {H::Gpu, Cross, 50, 99, 5, CV_32F, CV_32F, ImageRoi, 2},
    {H::Tensor, Cross, 10, 307, 40, CV_8S, CV_64F, RowsRoi, 37},
    {H::Gpu, Sets, 7, 4501, 3, CV_16S, CV_32F, Rows},
    {H::Gpu, Rects, 40, 50, 3, CV_32F, CV_32F, Image},
    {H::Gpu, Scrambled, 1, 301, 70, CV_32F, CV_32F, ColumnsRoi},
    {H::Own, Scrambled, 1, 130, 3, CV_32F, CV_32F, ColumnsRoi},
    {H::Own, List, 7, 97, 19, CV_8U, CV_64F, Rows},
};
INSTANTIATE_TEST_SUITE_P(Forms, EachForm, testing::ValuesIn(cases));

}  // namespace
