#include "covariance/reference.hpp"

#include <cstring>

namespace covariance_test {
namespace {

std::vector<long double> valuesOf(const cv::Mat& array, int count) {
    cv::Mat_<double> values(count, 1, 1.0);
    if (!array.empty())
        values = support::toDoubles(array.clone().reshape(1, count));
    return {values[0], values[0] + count};
}

double hardValue(int kind, int sample, int count, double range, cv::RNG& rng) {
    const double noise = rng.gaussian(1), place = double(sample) / count;
    switch (kind) {
    case 0:
        return range * (0.9 + 1e-5 * noise) + noise;
    case 1:
        return sample == 0 ? range : 3;
    case 2:
        return range * rng.uniform(-1.0, 1.0);
    case 3:
        return 0.1 * range + 0.1;
    case 4:
        return range * (place - 0.3) + noise;
    case 5:
        return place < 0.37 ? range / 3 : range / 7;
    case 6:
        return rng.uniform(0, 50) ? 2 * range : -2 * range;
    case 7:
        return noise * 1e-12;
    case 8:
        return sample == count / 2 ? range * 1e6 : noise;
    default:
        return rng.uniform(0, 3000) ? 0 : noise * range;
    }
}

}  // namespace

Reference reference(const cv::Mat& samples, int ddof, const Weights& weights) {
    const int count = samples.rows, variables = samples.cols;
    const auto mask = valuesOf(weights.mask, count), trust = valuesOf(weights.reliabilities, count);
    auto weight = valuesOf(weights.frequencies, count);
    long double total = 0, trusted = 0;
    for (int s = 0; s < count; ++s) {
        weight[s] = mask[s] != 0 ? weight[s] * trust[s] : 0;
        total += weight[s];
        trusted += weight[s] * trust[s];
    }

    const auto heaviest = std::max_element(weight.begin(), weight.end()) - weight.begin();

    Reference result{cv::Mat_<double>(variables, variables), cv::Mat_<double>(1, variables)};
    std::vector<std::vector<long double>> deviations;
    for (int i = 0; i < variables; ++i) {
        std::vector<long double> values = valuesOf(samples.col(i), count);
        long double mean = 0;
        for (int pass = 0; pass < 4; ++pass) {
            long double sum = 0;
            for (int s = 0; s < count; ++s)
                sum += weight[s] > 0 ? weight[s] * values[s] : 0;
            // Starting from a sample makes the deviations of a constant exactly zero.
            const long double step = pass == 0 ? values[heaviest] : sum / total;
            for (int s = 0; s < count; ++s)
                values[s] = weight[s] > 0 ? values[s] - step : 0;
            mean += step;
        }
        result.mean(i) = double(mean);
        deviations.push_back(std::move(values));
        for (int j = 0; j <= i; ++j) {
            long double sum = 0;
            for (int s = 0; s < count; ++s)
                sum += weight[s] * deviations[i][s] * deviations[j][s];
            result.covar(i, j) = result.covar(j, i) =
                double(sum / (total - ddof * trusted / total));
        }
    }
    return result;
}

ScrambledReference scrambledReference(const cv::Mat& samples) {
    const int count = samples.rows;
    const cv::Mat_<double> values = support::toDoubles(samples);
    ScrambledReference result{cv::Mat_<double>(count, count), cv::Mat_<double>(1, samples.cols),
                              cv::Mat_<double>(samples.cols, 1)};
    std::vector<long double> deviations(count), products(size_t(count) * count);
    for (int v = 0; v < samples.cols; ++v) {
        const long double first = values(0, v);
        long double rest = 0, squares = 0;
        for (int s = 0; s < count; ++s)
            rest += deviations[s] = values(s, v) - first;
        for (int i = 0; i < count; ++i) {
            deviations[i] -= rest / count;
            squares += deviations[i] * deviations[i];
            for (int j = 0; j <= i; ++j)
                products[i * count + j] += deviations[i] * deviations[j];
        }
        result.mean(v) = double(first + rest / count);
        result.variances(v) = double(squares / count);
    }
    for (int i = 0; i < count; ++i)
        for (int j = 0; j <= i; ++j)
            result.products(i, j) = result.products(j, i) = double(products[i * count + j]);
    return result;
}

testing::AssertionResult withinContract(cv::InputArray actual, const cv::Mat_<double>& expected,
                                        const cv::Mat_<double>& rowVariances,
                                        const cv::Mat_<double>& columnVariances) {
    if (actual.size() != expected.size())
        return testing::AssertionFailure() << actual.size() << " is not " << expected.size();
    const double bound = actual.depth() == CV_64F ? 1e-12 : 5e-6;
    const cv::Mat_<double> values = support::download(actual);
    for (int i = 0; i < expected.rows; ++i)
        for (int j = 0; j < expected.cols; ++j) {
            const double scale = std::sqrt(rowVariances(i)) * std::sqrt(columnVariances(j));
            const double error = std::abs(values(i, j) - expected(i, j));
            if (std::isnan(expected(i, j)) ? !std::isnan(values(i, j)) : !(error <= bound * scale))
                return testing::AssertionFailure()
                       << cv::format("entry (%d, %d) is %.17g, not %.17g: error %.2g", i, j,
                                     values(i, j), expected(i, j), error / scale)
                       << " with " << cvx::lastExecution().algorithm;
        }
    return testing::AssertionSuccess();
}

testing::AssertionResult matches(cv::InputArray covar, cv::InputArray mean,
                                 const Reference& expected) {
    const cv::Mat_<double> variances = expected.covar.diag();
    if (auto result = withinContract(covar, expected.covar, variances, variances); !result)
        return result;
    const cv::Mat matrix = support::download(covar);
    if (!support::identical(matrix, matrix.t()))
        return testing::AssertionFailure() << "not symmetric";
    return meanMatches(mean, expected.mean, variances);
}

testing::AssertionResult meanMatches(cv::InputArray mean, const cv::Mat_<double>& expected,
                                     const cv::Mat_<double>& variances) {
    if (mean.total() != expected.total())
        return testing::AssertionFailure() << "the mean is " << mean.size();
    const cv::Mat_<double> means = support::download(mean);
    const bool isDouble = mean.depth() == CV_64F;
    for (int i = 0; i < expected.cols; ++i)
        if (!std::isnan(expected(i)) && !(std::abs(means(i) - expected(i)) <=
                                          (isDouble ? 4e-16 : 2e-7) * std::abs(expected(i)) +
                                              (isDouble ? 1e-12 : 5e-6) * std::sqrt(variances(i))))
            return testing::AssertionFailure()
                   << cv::format("mean %d is %.17g, not %.17g", i, means(i), expected(i));
    return testing::AssertionSuccess();
}

cv::Mat hardSamples(int count, int variables, int depth, uint64_t seed) {
    static const double ranges[] = {255, 127, 65535, 32767, 1e9, 1e6, 1e9};
    cv::RNG rng(seed);
    cv::Mat_<double> values(count, variables);
    for (int s = 0; s < count; ++s)
        for (int v = 0; v < variables; ++v) {
            const double value = hardValue(int((v + seed - 1) % 10), s, count, ranges[depth], rng);
            values(s, v) = depth >= CV_32F ? value : std::clamp(value, -2.1e9, 2.1e9);
        }
    cv::Mat samples;
    values.convertTo(samples, depth);
    return samples;
}

std::unique_ptr<cvx::runtime::TraitsOverride> pretend(Hardware hardware) {
    return std::make_unique<cvx::runtime::TraitsOverride>([=](cvx::runtime::DeviceTraits& traits) {
        if (hardware == Hardware::Own)
            return;
        // Few compute units give each work group many stages, as large inputs do.
        traits.computeUnits = 3;
        if (hardware == Hardware::Tensor) {
            traits.ptxArch = traits.isCpu ? 90 : traits.ptxArch;
            return;
        }
        traits.ptxArch = 0;
        traits.isCpu = false;
        traits.fewRegisters = hardware == Hardware::FewRegisters;
        traits.dotsBytes = hardware == Hardware::ByteDots || traits.fewRegisters;
        if (hardware == Hardware::Small) {
            traits.fp64 = false;
            traits.maxGroupSize = 64;
            traits.localMemory = 16384;
        }
    });
}

cv::UMat uploadAsRoi(const cv::Mat& matrix, int margin) {
    cv::Mat whole(matrix.rows + 2, matrix.cols + 2 * margin, matrix.type());
    std::memset(whole.data, 0xff, whole.total() * whole.elemSize());
    const cv::Rect roi({margin, 1}, matrix.size());
    matrix.copyTo(whole(roi));
    return support::upload(whole)(roi);
}

cv::UMat arrange(const cv::Mat& samples, Form form, int height) {
    if (samples.empty())
        return {};
    const cv::Mat shaped = isByColumns(form) ? samples.t()
                           : form >= Image   ? samples.reshape(samples.cols, height)
                                             : samples;
    const bool isRoi = form == RowsRoi || form == ColumnsRoi || form == ImageRoi;
    return isRoi ? uploadAsRoi(shaped) : support::upload(shaped);
}

}  // namespace covariance_test
