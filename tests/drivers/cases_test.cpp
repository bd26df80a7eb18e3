// Seeded cases of every operation, at the odd widths and variable counts at which compilers go
// wrong. Each builds programs of its own, so only scripts/test-drivers runs them.
#include "cases/case.hpp"
#include "convolution/trial.hpp"
#include "covariance/trial.hpp"
#include "projection/trial.hpp"

namespace {

using namespace covariance_test;
using projection_test::MapCase;

bool deviceReads(int depth) {
    return cvx::ocl::currentDevice().fp64 || (depth != CV_32S && depth != CV_64F);
}

class EveryCase : public testing::TestWithParam<size_t> {};

TEST_P(EveryCase, MeetsItsBound) {
    const cvx::cases::Case& c = cvx::cases::all()[GetParam()];
    cvx::cases::Spec spec{};
    for (int seed = 100 * int(GetParam());
         spec.size.empty() || !deviceReads(CV_MAT_DEPTH(spec.type));)
        spec = c.draw(seed++, 5e3, 4e4, 25);
    const cvx::cases::Job job = c.job(spec);
    SCOPED_TRACE(job.description);
    cvx::cases::Arguments arrays(job, true);
    job.call(arrays);
    // A pool leaves small work to the host, and an image of doubles needs fp64.
    const bool needsFp64 =
        c.input == cvx::cases::Input::Image && !deviceReads(arrays.out[0].depth());
    EXPECT_TRUE(job.traits & (cvx::cases::Unreported | cvx::cases::TakesMat) || needsFp64 ||
                support::ranOnTestDevice());
    EXPECT_LE(cvx::cases::Reference(job.reference()).errorOf(arrays.results()), job.bound);
}

std::string nameOfCase(const testing::TestParamInfo<size_t>& test) {
    std::string name = cvx::cases::all()[test.param].name;
    std::replace_if(
        name.begin(), name.end(), [](char c) { return !std::isalnum(c); }, '_');
    return name;
}
INSTANTIATE_TEST_SUITE_P(, EveryCase, testing::Range<size_t>(0, cvx::cases::all().size()),
                         nameOfCase);

// The rest are cases at which a driver has gone wrong, and their neighbours.
class NarrowCovariance : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, NarrowCovariance, testing::Range(1, 9));

TEST_P(NarrowCovariance, OfBytes) {
    EXPECT_TRUE(check({Hardware::Own, Plain, 1, 20001, GetParam(), CV_8U, CV_64F, Rows}));
}

TEST_P(NarrowCovariance, OfShorts) {
    const int variables = GetParam();
    const Form form = variables == 1 ? Rows : variables % 2 ? ImageRoi : Columns;
    EXPECT_TRUE(check({Hardware::Own, Plain, 131, 197, variables, CV_16S, CV_64F, form}));
}

TEST_P(NarrowCovariance, OfFloats) {
    const int variables = GetParam(), resultDepth = variables % 2 ? CV_64F : CV_32F;
    EXPECT_TRUE(check({Hardware::Own, Plain, 1, 20001, variables, CV_32F, resultDepth, Rows}));
}

class Covariance : public testing::TestWithParam<Case> {};

TEST_P(Covariance, MeetsTheContract) {
    EXPECT_TRUE(check(GetParam()));
}

constexpr Hardware own = Hardware::Own;
const Case covarianceCases[] = {
    {own, Plain, 1, 2003, 41, CV_8U, CV_64F, RowsRoi},
    {own, Plain, 1, 1201, 133, CV_16U, CV_64F, Rows},
    {own, Plain, 1, 1201, 71, CV_32F, CV_32F, Columns},
    {own, Plain, 1, 3001, 19, CV_32F, CV_64F, Rows},
    {own, Plain, 1, 901, 11, CV_64F, CV_64F, ColumnsRoi},
    {own, Masked, 37, 211, 3, CV_32F, CV_64F, ImageRoi},
    {own, Masked, 21, 151, 13, CV_16S, CV_64F, Columns},
    {own, Weighted, 9, 101, 3, CV_8U, CV_64F, Image, 2},
    {own, Weighted, 9, 301, 17, CV_32S, CV_32F, Rows},
    {own, Cross, 10, 307, 37, CV_32F, CV_64F, Rows, 5},
    {own, Sets, 31, 57, 21, CV_32F, CV_32F, Rows},
    {own, Sets, 31, 57, 11, CV_8S, CV_64F, Rows},
    {own, Rects, 41, 53, 3, CV_32F, CV_64F, Image},
    {own, Scrambled, 1, 301, 13, CV_32F, CV_32F, RowsRoi},
    {own, List, 7, 97, 5, CV_8U, CV_64F, Rows},
};
INSTANTIATE_TEST_SUITE_P(, Covariance, testing::ValuesIn(covarianceCases));

TEST(CovarianceOfBytes, MeetsTheContractInDotProducts) {
    if (cvx::ocl::currentDevice().type != "GPU")
        GTEST_SKIP() << "only a GPU is given these tiles";
    EXPECT_TRUE(check({Hardware::ByteDots, Plain, 1, 1201, 70, CV_16S, CV_64F, RowsRoi}));
}

TEST(CovarianceWithFewRegisters, MeetsTheContractInEachTile) {
    if (cvx::ocl::currentDevice().type != "GPU")
        GTEST_SKIP() << "only a GPU is given these tiles";
    constexpr Hardware few = Hardware::FewRegisters;
    for (const covariance_test::Case& c :
         {covariance_test::Case{few, Plain, 1, 1201, 70, CV_16S, CV_64F, Rows},
          {few, Masked, 1, 1201, 27, CV_32F, CV_32F, Columns},
          {few, Cross, 1, 701, 37, CV_32F, CV_32F, RowsRoi, 5},
          {few, Sets, 7, 57, 50, CV_32F, CV_32F, Rows},
          {few, Plain, 1, 701, 70, CV_32F, CV_64F, Rows}})
        EXPECT_TRUE(check(c)) << c;
}

TEST(Projection, MatchesItsDefinitions) {
    cv::RNG rng(1);
    for (const MapCase& c : {MapCase{1503, 3, 3, CV_8U, CV_32F, MapCase::ImageRoi},
                             MapCase{301, 5, 3, CV_32F, CV_64F, MapCase::Image},
                             MapCase{7, 531, 5, CV_16U, CV_32F, MapCase::RowsRoi},
                             MapCase{71, 43, 37, CV_8S, CV_64F, MapCase::Columns},
                             MapCase{71, 43, 37, CV_32F, CV_32F, MapCase::Rows}})
        projection_test::checkMaps(c, rng);
}

struct Filtering {
    int algorithm, type, ddepth;
    cv::Size kernel;
    bool isMasked = false;
};

class Convolution : public testing::TestWithParam<Filtering> {};

TEST_P(Convolution, MatchesThePlainSum) {
    const Filtering& c = GetParam();
    if (!deviceReads(CV_MAT_DEPTH(c.type)))
        GTEST_SKIP() << "the device has no fp64";
    cv::RNG random = seeded();
    Trial trial({131, 97}, c.type, c.kernel, c.algorithm, random);
    trial.options.ddepth = c.ddepth;
    if (c.isMasked) {
        trial.kernel = cv::abs(trial.kernel);
        trial.mask = randomImage(trial.roi.size(), CV_8U, random) > 150;
    }
    EXPECT_TRUE(trial.passesOnDevice());
    trial.mask.release();
    trial.vary(random, /*keepsAlignment=*/true);
    EXPECT_TRUE(trial.passesOnDevice());
}

const Filtering convolutionCases[] = {
    {cvx::CONVOLVE_AUTO, CV_8UC1, -1, {3, 3}},
    {cvx::CONVOLVE_AUTO, CV_8UC3, -1, {3, 3}},
    {cvx::CONVOLVE_AUTO, CV_16UC1, -1, {3, 3}},
    {cvx::CONVOLVE_AUTO, CV_32FC1, -1, {5, 5}},
    {cvx::CONVOLVE_AUTO, CV_8SC2, CV_16S, {7, 4}},
    {cvx::CONVOLVE_DIRECT, CV_32FC1, CV_8U, {19, 13}},
    {cvx::CONVOLVE_DIRECT, CV_64FC1, -1, {3, 11}},
    {cvx::CONVOLVE_SEPARABLE, CV_16SC3, CV_32F, {21, 17}},
    {cvx::CONVOLVE_TENSOR, CV_32FC1, -1, {11, 5}},
    {cvx::CONVOLVE_FFT, CV_8UC3, -1, {23, 17}},
    {cvx::CONVOLVE_FFT, CV_32FC1, -1, {17, 23}, true},
};
INSTANTIATE_TEST_SUITE_P(, Convolution, testing::ValuesIn(convolutionCases));

TEST(Expressions, MatchStockArithmetic) {
    cv::RNG random = seeded();
    for (const int type : {CV_8UC1, CV_8UC3, CV_16SC2, CV_32FC1}) {
        const cv::Mat x = randomImage({131, 97}, type, random), y = x.rowRange(1, 97).clone();
        const cv::UMat roi = support::upload(x).rowRange(0, 96);
        cv::UMat difference;
        cvx::ocl::Elementwise("x, y", "x - y").run(difference, roi, support::upload(y));
        EXPECT_TRUE(support::identical(difference, cv::Mat(x.rowRange(0, 96) - y)));
        const cv::Scalar sums = cvx::ocl::Reduction("x", "x")(roi),
                         expected = cv::sum(support::toDoubles(x.rowRange(0, 96)));
        EXPECT_LE(cv::norm(sums - expected), 1e-12 * cv::norm(x, cv::NORM_L1));
    }
}

}  // namespace
