// Every kernel against the reference, on hard data.
#include "covariance/reference.hpp"
#include "kernel/launch.hpp"

#include <rapidcheck/gtest.h>

namespace {

using namespace covariance_test;
using cv::noArray;

struct Case {
    Hardware hardware;
    int count, variables, depth, resultDepth;
    Form form;
    const char* algorithm;  ///< On a CPU device, or on a GPU that has what `hardware` pretends.
};

std::ostream& operator<<(std::ostream& out, const Case& c) {
    return out << c.count << " x " << c.variables << ' ' << cv::depthToString(c.depth) << " to "
               << cv::depthToString(c.resultDepth) << ", form " << c.form << ", hardware "
               << int(c.hardware);
}

testing::AssertionResult meetsContract(const cv::Mat& samples, int resultDepth, Form form) {
    const cv::UMat input = arrange(samples, form, samples.rows % 10 ? 1 : 10);
    const int layout = isByColumns(form) ? cvx::SAMPLES_IN_COLS : cvx::SAMPLES_IN_ROWS;
    cv::UMat covar, mean, again;
    cvx::covariance(input, covar, mean, noArray(), noArray(), 1, resultDepth, layout);
    cvx::covariance(input, again, noArray(), noArray(), noArray(), 1, resultDepth, layout);
    if (auto ran = support::ranOnTestDevice(); !ran)
        return ran;
    if (covar.type() != resultDepth || !support::identical(covar, again))
        return testing::AssertionFailure() << "wrong depth, or two runs differ";
    return matches(covar, mean, reference(samples));
}

class EachKernel : public testing::TestWithParam<Case> {};

TEST_P(EachKernel, MeetsTheContractOnHardData) {
    const Case& c = GetParam();
    const auto hardware = pretend(c.hardware);
    for (uint64_t seed = 1; seed <= 10; seed += c.variables)
        EXPECT_TRUE(
            meetsContract(hardSamples(c.count, c.variables, c.depth, seed), c.resultDepth, c.form));
    const bool mayLackTensorCores = c.hardware == Hardware::Tensor &&
                                    cvx::ocl::currentDevice().type != "CPU" &&
                                    cvx::ocl::currentDevice().platform != "NVIDIA CUDA";
    if (support::hasDevice() && !mayLackTensorCores) {
        EXPECT_THAT(cvx::lastExecution().algorithm, testing::HasSubstr(c.algorithm));
    }
}

using H = Hardware;
const Case cases[] = {
    {H::Own, 300007, 3, CV_8U, CV_64F, Rows, "narrow, integer"},
    {H::Own, 70000, 4, CV_16S, CV_32F, ImageRoi, "narrow, integer"},
    {H::Own, 200001, 3, CV_32F, CV_32F, Image, "narrow"},
    {H::Own, 50000, 7, CV_64F, CV_64F, Columns, "narrow, double"},
    {H::Own, 30001, 16, CV_32F, CV_32F, Rows, "tiles"},
    {H::Own, 3001, 75, CV_32S, CV_64F, RowsRoi, "tiles, double"},
    {H::Own, 1201, 300, CV_8U, CV_64F, Rows, "tiles"},
    {H::Gpu, 200000, 3, CV_32F, CV_32F, Rows, "narrow, float"},
    {H::Gpu, 30001, 40, CV_8S, CV_64F, ColumnsRoi, "tiles, integer"},
    {H::Gpu, 5003, 132, CV_32F, CV_32F, Rows, "tiles, float"},
    {H::Gpu, 40000, 20, CV_16U, CV_64F, Image, "tiles, double"},
    {H::Small, 20001, 8, CV_8S, CV_32F, RowsRoi, "narrow, integer"},
    {H::Small, 9000, 70, CV_16S, CV_32F, Columns, "tiles, float"},
    {H::Small, 3001, 35, CV_16S, CV_64F, RowsRoi, "tiles, integer"},
    {H::Small, 200001, 3, CV_32F, CV_64F, Image, "narrow, float pairs"},
    {H::Small, 3001, 37, CV_32F, CV_64F, Rows, "tiles, float pairs"},
    {H::ByteDots, 3001, 133, CV_8S, CV_64F, ColumnsRoi, "tiles, byte"},
    {H::ByteDots, 5000, 28, CV_16U, CV_64F, Rows, "tiles, byte"},
    {H::ByteDots, 2003, 100, CV_16S, CV_64F, Rows, "tiles, byte"},
    {H::FewRegisters, 3001, 70, CV_32F, CV_32F, Rows, "tiles, float"},
    {H::Tensor, 1000003, 12, CV_8U, CV_64F, Rows, "tensor tiles, byte"},
    {H::Tensor, 2003, 136, CV_8S, CV_64F, Rows, "tensor tiles, byte"},
    {H::Tensor, 3001, 133, CV_8S, CV_64F, ColumnsRoi, "tensor tiles, byte"},
    {H::Tensor, 3004, 75, CV_16S, CV_64F, Columns, "tensor tiles, byte"},
    {H::Tensor, 5000, 27, CV_16U, CV_32F, ImageRoi, "tensor tiles, byte"},
    {H::Tensor, 5003, 132, CV_32F, CV_32F, Rows, "tensor tiles, split half"},
    {H::Tensor, 20001, 16, CV_32F, CV_32F, Rows, "tensor tiles, double"},
    {H::Tensor, 20001, 64, CV_32F, CV_32F, Columns, "tensor tiles, split half"},
    {H::Tensor, 3001, 130, CV_64F, CV_64F, Columns, "tensor tiles, double"},
};
INSTANTIATE_TEST_SUITE_P(Accuracy, EachKernel, testing::ValuesIn(cases));

/// Each shape builds a program, which takes PoCL too long. There this tests the CPU path.
RC_GTEST_PROP(Accuracy, HoldsForAnyShape, (uint32_t seed)) {
    cv::RNG rng(seed + 1);
    const int variables = rng.uniform(0, 2) ? rng.uniform(1, 12) : rng.uniform(12, 300);
    const int count = rng.uniform(2, rng.uniform(0, 2) ? 40 : 200000 / variables);
    const bool fitsImage = variables > 1 && variables <= CV_CN_MAX;
    const cvx::ocl::DeviceInfo device = cvx::ocl::currentDevice();
    const cvx::ocl::DeviceScope scope(device.type == "GPU" ? device.selector : "disabled");
    const auto result =
        meetsContract(hardSamples(count, variables, rng.uniform(0, 7), seed + 1),
                      rng.uniform(0, 2) ? CV_32F : CV_64F, Form(rng.uniform(0, fitsImage ? 6 : 4)));
    RC_LOG() << count << " x " << variables << ": " << result.message();
    RC_ASSERT(bool(result));
}

RC_GTEST_PROP(Accuracy, HoldsForAnyNumberOfSamples, (uint32_t seed)) {
    cv::RNG rng(seed + 1);
    const int count = 2 + int(std::exp(rng.uniform(0.0, 8.0)));
    const auto result = meetsContract(
        hardSamples(count, rng.uniform(0, 2) ? 3 : 16, CV_32F, seed + 1), CV_32F, Rows);
    RC_LOG() << count << ": " << result.message();
    RC_ASSERT(bool(result));
}

TEST(Accuracy, HoldsInManyShortLaunches) {
    for (const auto& [variables, depth] : {std::pair(3, CV_32F), {70, CV_8U}}) {
        const auto hardware = pretend(H::Small);
        const cvx::runtime::TraitsOverride slow([](auto& traits) { traits.launchBudget = 1e6; });
        const cv::Mat samples = hardSamples(20001, variables, depth, 9);
        EXPECT_TRUE(meetsContract(samples, CV_64F, Rows));
        if (!support::hasDevice())
            continue;
        const cvx::runtime::LaunchLog log;
        cv::UMat covar;
        cvx::covariance(support::upload(samples), covar, noArray());
        EXPECT_GT(std::count(log.text.begin(), log.text.end(), '\n'), 20);
    }
}

class WithoutFp64 : public testing::TestWithParam<int> {
    std::unique_ptr<cvx::runtime::TraitsOverride> hardware_ = pretend(H::Small);
};
INSTANTIATE_TEST_SUITE_P(Accuracy, WithoutFp64, testing::Values(3, 37));

TEST_P(WithoutFp64, SurvivesTheEndsOfTheFloatRangeAndSpecialValues) {
    cv::Mat_<float> samples = hardSamples(3001, GetParam(), CV_32F);
    cv::RNG rng(3);
    rng.fill(samples.col(0), cv::RNG::UNIFORM, -1.7e38, 1.7e38);
    rng.fill(samples.col(1), cv::RNG::NORMAL, 0, 1e-42);
    rng.fill(samples.col(2), cv::RNG::NORMAL, 0, 1e-30);
    for (const float outlier : {0.0F, -FLT_MAX, INFINITY, NAN}) {
        samples(77, 2) = outlier;
        EXPECT_TRUE(meetsContract(samples, CV_64F, Rows)) << outlier;
    }
}

TEST_P(WithoutFp64, HoldsWhenRoundingErrorsLineUp) {
    cv::Mat_<float> samples(3000000 / GetParam() / GetParam() / 2 * 2, GetParam());
    for (int s = 0; s < samples.rows; ++s)
        for (int v = 0; v < samples.cols; ++v)
            samples(s, v) = s < samples.rows / 2 ? 0.1F * float(v + 1) : -77.7F / float(v + 1);
    EXPECT_TRUE(meetsContract(samples, CV_64F, Rows));
}

class FarSamples : public testing::TestWithParam<Hardware> {};
INSTANTIATE_TEST_SUITE_P(Accuracy, FarSamples, testing::Values(H::Own, H::Small));

TEST_P(FarSamples, OfLittleWeightKeepTheBound) {
    const auto hardware = pretend(GetParam());
    // The first sample, the last, and all that a guess is likely to see.
    const std::pair<int, cv::Range> layouts[] = {
        {200, {1, 200}}, {200, {0, 199}}, {20000, {10000, 10010}}};
    for (const double distance : {3.4e38, 1e90})
        for (const auto& [count, heavy] : layouts) {
            cv::Mat_<double> samples(count, 2, distance);
            cv::Mat_<double> reliabilities(count, 1, 1 / (count * distance * distance));
            cv::RNG rng(2);
            rng.fill(samples.rowRange(heavy), cv::RNG::NORMAL, 5, 1);
            rng.fill(reliabilities.rowRange(heavy), cv::RNG::UNIFORM, 0.5, 1);
            cv::UMat covar, mean;
            cvx::covariance(support::upload(samples), covar, mean, noArray(), noArray(), 1, CV_64F,
                            cvx::SAMPLES_IN_ROWS, reliabilities);
            EXPECT_TRUE(support::ranOnTestDevice());
            EXPECT_TRUE(matches(covar, mean, reference(samples, 1, {{}, {}, reliabilities})))
                << distance << ", heavy from " << heavy.start;
        }
}

class FloatKernel : public testing::TestWithParam<std::pair<Hardware, int>> {};

/// The shapes reuse programs of the cases above.
INSTANTIATE_TEST_SUITE_P(Accuracy, FloatKernel,
                         testing::Values(std::pair(H::Gpu, 3), std::pair(H::Gpu, 132),
                                         std::pair(H::Tensor, 132)));

TEST_P(FloatKernel, SurvivesTheEndsOfTheFloatRange) {
    const auto hardware = pretend(GetParam().first);
    cv::Mat samples = cv::Mat::zeros(5003, GetParam().second, CV_32F);
    cv::RNG rng(3);
    rng.fill(samples.col(0), cv::RNG::NORMAL, 0, 1e18);
    rng.fill(samples.col(1), cv::RNG::NORMAL, 0, 1e-18);
    rng.fill(samples.col(2), cv::RNG::NORMAL, 0, 1e-3);
    samples.at<float>(77, 2) = 1e20F;
    EXPECT_TRUE(meetsContract(samples, CV_32F, Rows));
}

TEST_P(FloatKernel, KeepsANaNToItsOwnRowAndColumn) {
    const auto hardware = pretend(GetParam().first);
    for (const float bad : {NAN, INFINITY})
        for (const int sample : {0, 2500}) {
            cv::Mat samples = hardSamples(5003, GetParam().second, CV_32F);
            samples.at<float>(sample, 1) = bad;
            EXPECT_TRUE(meetsContract(samples, CV_32F, Rows)) << bad << " at " << sample;
        }
}

}  // namespace
