// cvx::calcCovarMatrix: the meaning of cv::calcCovarMatrix, without its faults.
#include "covariance/reference.hpp"

namespace {

using namespace covariance_test;
using support::download;
using support::upload;

constexpr int normalRows = cv::COVAR_NORMAL | cv::COVAR_ROWS | cv::COVAR_SCALE;

TEST(CalcCovarMatrix, DoesNotOverflowOnManySaturatedBytes) {
    cv::UMat covar, mean;
    cvx::calcCovarMatrix(upload(cv::Mat(8421505, 3, CV_8U, cv::Scalar(255))), covar, mean,
                         normalRows);
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_TRUE(support::identical(mean, cv::Mat_<double>(1, 3, 255.0)));
    EXPECT_TRUE(support::identical(covar, cv::Mat_<double>(3, 3, 0.0)));
}

TEST(CalcCovarMatrix, KeepsFloatResultsAccurateUnderALargeMean) {
    cv::Mat normal(8294400, 3, CV_32F), uniform(100000, 3, CV_32F);
    cv::RNG(1).fill(normal, cv::RNG::NORMAL, 200, 5);
    cv::RNG(2).fill(uniform, cv::RNG::UNIFORM, 10000, 10001);
    for (const auto& [samples, variance] : {std::pair(normal, 25.0), {uniform, 1.0 / 12}}) {
        cv::UMat covar, mean;
        cvx::calcCovarMatrix(upload(samples), covar, mean, normalRows, CV_32F);
        EXPECT_TRUE(support::ranOnTestDevice());
        EXPECT_NEAR(download(covar).at<float>(0, 0), variance, 0.01 * variance);
        EXPECT_TRUE(matches(covar, mean, reference(samples, 0)));
    }
}

/// The definition, for the rows of `samples`, whose values are small enough for doubles.
cv::Mat_<double> expectedFor(const cv::Mat_<double>& samples, const cv::Mat_<double>& mean,
                             int flags) {
    const cv::Mat deviations = samples - cv::repeat(mean, samples.rows, 1);
    const double scale = flags & cv::COVAR_SCALE ? 1.0 / samples.rows : 1;
    if (flags & cv::COVAR_NORMAL)
        return cv::Mat(deviations.t() * deviations * scale);
    return cv::Mat(deviations * deviations.t() * scale);
}

testing::AssertionResult isClose(cv::InputArray actual, const cv::Mat_<double>& expected) {
    return withinContract(actual, expected, expected.diag(), expected.diag());
}

TEST(CalcCovarMatrix, HonoursEveryCombinationOfFlags) {
    const cv::Mat samples = hardSamples(6, 6, CV_8S).colRange(0, 5).clone();
    const cv::Mat_<double> given = cv::Mat_<double>({1, 5}, {1.5, -2, 30, 4, 5});
    const cv::Mat_<double> trueMean = reference(samples).mean;
    for (const int side : {cv::COVAR_ROWS, cv::COVAR_COLS})
        for (int flags = side; flags < side + 8; ++flags) {
            SCOPED_TRACE(flags);
            const auto oriented = [&](const cv::Mat& m) {
                return side == cv::COVAR_ROWS ? m : cv::Mat(m.t());
            };
            const cv::Mat_<double> centre = flags & cv::COVAR_USE_AVG ? given : trueMean;
            cv::UMat covar,
                mean = flags & cv::COVAR_USE_AVG ? uploadAsRoi(oriented(given)) : cv::UMat();
            cvx::calcCovarMatrix(upload(oriented(samples)), covar, mean, flags);
            EXPECT_TRUE(support::ranOnTestDevice());
            EXPECT_TRUE(isClose(covar, expectedFor(samples, centre, flags)));
            EXPECT_LT(cv::norm(download(mean), oriented(centre)), 1e-13);
        }
}

TEST(CalcCovarMatrix, KeepsScrambledAccurateUnderALargeMean) {
    cv::Mat_<double> small(7, 3000);
    cv::RNG(1).fill(small, cv::RNG::UNIFORM, 0, 9);
    small = cv::Mat_<int>(small);
    cv::UMat covar, mean;
    cvx::calcCovarMatrix(upload(small + 1e12), covar, mean, cv::COVAR_SCRAMBLED | cv::COVAR_ROWS);
    EXPECT_TRUE(support::ranOnTestDevice());
    cv::Mat_<double> centre;
    cv::reduce(small, centre, 0, cv::REDUCE_AVG);
    EXPECT_TRUE(isClose(covar, expectedFor(small, centre, cv::COVAR_SCRAMBLED)));
}

TEST(CalcCovarMatrix, TakesVectorsOfImages) {
    const cv::Mat samples = hardSamples(5, 24, CV_8U);
    const cv::Mat_<double> centre = reference(samples).mean;
    std::vector<cv::UMat> onDevice;
    std::vector<cv::Mat> onHost;
    for (int i = 0; i < samples.rows; ++i) {
        onHost.push_back(samples.row(i).reshape(2, 3));
        onDevice.push_back(uploadAsRoi(onHost.back()));
    }
    for (const int flags :
         {cv::COVAR_NORMAL | cv::COVAR_ROWS | cv::COVAR_COLS, int(cv::COVAR_SCALE)}) {
        cv::UMat covar, mean;
        cvx::calcCovarMatrix(onDevice, covar, mean, flags);
        EXPECT_TRUE(support::ranOnTestDevice());
        EXPECT_TRUE(isClose(covar, expectedFor(samples, centre, flags)));
        EXPECT_LT(cv::norm(download(mean), centre.reshape(2, 3)), 1e-12);

        cv::Mat hostCovar, whole(5, 6, CV_32FC2, cv::Scalar(7, 7)),
            given = whole(cv::Rect(1, 1, 4, 3));
        cvx::calcCovarMatrix(onHost, hostCovar, given, flags | cv::COVAR_USE_AVG);
        EXPECT_TRUE(isClose(hostCovar, expectedFor(samples, cv::Mat_<double>(1, 24, 7.0), flags)));
    }
}

TEST(CalcCovarMatrix, ChoosesTheDepthAsOpenCVDoes) {
    const auto depthFor = [](int sampleDepth, int ctype, int givenDepth = -1) {
        cv::Mat covar, mean = givenDepth < 0 ? cv::Mat() : cv::Mat::zeros(1, 2, givenDepth);
        cvx::calcCovarMatrix(cv::Mat::ones(1, 2, sampleDepth), covar, mean,
                             normalRows | (givenDepth < 0 ? 0 : cv::COVAR_USE_AVG), ctype);
        EXPECT_EQ(cv::sum(covar)[0], givenDepth < 0 ? 0 : 4);
        return covar.type();
    };
    EXPECT_EQ(depthFor(CV_8U, -1), CV_32F);
    EXPECT_EQ(depthFor(CV_64F, -1), CV_64F);
    EXPECT_EQ(depthFor(CV_64F, CV_32F), CV_32F);
    EXPECT_EQ(depthFor(CV_32S, CV_8U), CV_32F);
    EXPECT_EQ(depthFor(CV_8S, CV_32F, CV_64F), CV_64F);
    EXPECT_EQ(depthFor(CV_8S, CV_32F, CV_8U), CV_32F);
}

TEST(CalcCovarMatrix, KeepsAllTheBitsOfLargeIntegers) {
    cv::Mat samples(2, 32, CV_32S, cv::Scalar((1 << 30) + 1)), covar, mean;
    samples.row(1).setTo((1 << 30) + 3);
    cvx::calcCovarMatrix(samples, covar, mean, cv::COVAR_SCRAMBLED | cv::COVAR_ROWS);
    EXPECT_TRUE(support::identical(covar, cv::Matx22d(32, -32, -32, 32)));
}

TEST(CalcCovarMatrix, RefusesBadInputAndLeavesTheOutputsAlone) {
    const cv::Mat marker(2, 7, CV_64F, cv::Scalar(42));
    cv::UMat covar = upload(marker), mean = upload(marker);
    const auto expectRefusal = [&](cv::InputArray samples, int flags, const char* message) {
        EXPECT_THAT(support::errorOf([&] { cvx::calcCovarMatrix(samples, covar, mean, flags); }),
                    testing::HasSubstr(message));
        EXPECT_TRUE(support::identical(covar, marker) && support::identical(mean, marker))
            << message;
    };
    const cv::UMat samples = upload(cv::Mat::ones(4, 3, CV_8U));
    expectRefusal(cv::UMat(), normalRows, "samples is empty");
    expectRefusal(std::vector<cv::UMat>(), normalRows, "samples is an empty list");
    expectRefusal(std::vector{samples, samples.row(0)}, normalRows, "samples[1] differs");
    expectRefusal(samples, cv::COVAR_NORMAL, "flags must have exactly one");
    expectRefusal(samples, normalRows | cv::COVAR_COLS, "flags must have exactly one");
    expectRefusal(samples, normalRows | 64, "flags is 77");
    expectRefusal(samples, normalRows | cv::COVAR_USE_AVG, "mean is 2 x 7 x 1");
    expectRefusal(cv::Mat::zeros(70000, 1, CV_8U), cv::COVAR_ROWS, "add COVAR_NORMAL");
}

}  // namespace
