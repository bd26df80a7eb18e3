#include "covariance/trial.hpp"

namespace covariance_test {
namespace {

using cv::noArray;
using support::download;
using testing::AssertionResult;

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

}  // namespace

std::ostream& operator<<(std::ostream& out, const Case& c) {
    return out << "kind " << c.kind << ", " << c.height << " x " << c.width << " x " << c.variables
               << ' ' << cv::depthToString(c.depth) << " to " << cv::depthToString(c.resultDepth)
               << ", form " << c.form << ", hardware " << int(c.hardware) << ", seed " << c.seed;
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
    const int variables = upTo(2, rng.uniform(0, 2) ? 8 : std::min(300, CV_CN_MAX));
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

}  // namespace covariance_test
