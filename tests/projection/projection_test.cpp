#include "projection/trial.hpp"
#include "support/instruction_set.hpp"

namespace {

using namespace covariance_test;
using namespace projection_test;
using cv::noArray;
using support::download;
using support::upload;
using testing::HasSubstr;

TEST(Mahalanobis, MatchesTheDefinitionInEachLayout) {
    enum Form { Rows, Columns, ImageRoi };
    const struct {
        int variables, depth, resultDepth;
        Form form;
    } cases[] = {{3, CV_8U, CV_32F, ImageRoi},
                 {224, CV_32F, CV_32F, Rows},
                 {151, CV_16U, CV_32F, Columns},
                 {76, CV_64F, CV_64F, Rows},
                 {9, CV_32S, CV_32F, Rows}};
    for (const auto& c : cases) {
        SCOPED_TRACE(c.variables);
        const cv::Mat samples = correlatedSamples(1010, c.variables, c.depth);
        const Reference model = reference(samples);
        const cv::Mat_<double> expected = plainDistances(samples, model.mean, model.covar);

        const cv::UMat input = c.form == ImageRoi  ? uploadAsRoi(samples.reshape(c.variables, 10))
                               : c.form == Columns ? upload(samples.t())
                                                   : upload(samples);
        cv::UMat distances;
        cvx::mahalanobis(input, upload(model.mean), upload(model.covar), distances, 0,
                         c.resultDepth,
                         c.form == Columns ? cvx::SAMPLES_IN_COLS : cvx::SAMPLES_IN_ROWS);
        EXPECT_TRUE(support::ranOnTestDevice());
        EXPECT_EQ(distances.type(), c.resultDepth);
        const int rows = c.form == ImageRoi ? 10 : c.form == Columns ? 1 : 1010;
        EXPECT_LT(relativeError(distances, expected.reshape(1, rows)), boundFor(c.resultDepth));
    }
}

TEST(Maps, MatchTheirDefinitionsOnRandomShapes) {
    // Each case builds its own kernels, which takes a CPU's compiler seconds.
    const int trials = !support::hasDevice()                     ? 400
                       : cvx::ocl::currentDevice().type == "GPU" ? 16
                                                                 : 3;
    cv::RNG rng(1);
    const auto upTo = [&](double most) { return int(std::exp(rng.uniform(0.0, std::log(most)))); };
    for (int trial = 0; trial < trials; ++trial) {
        const support::InstructionSet set(trial);
        const int variables = 1 + upTo(std::min(trial % 21 ? 150 : 512, CV_CN_MAX - 1)),
                  count = upTo(2e4 / variables);
        checkMaps({count, variables, upTo(variables + 1), rng.uniform(0, CV_64F + 1),
                   rng.uniform(0, 2) ? CV_32F : CV_64F, decltype(MapCase::form)(rng.uniform(0, 5))},
                  rng);
    }
    checkMaps({40, 600, 530, CV_16S, CV_32F, MapCase::Rows}, rng);
    if (support::hasDevice())
        return;
    checkMaps({3, 600, 270, CV_32F, CV_32F, MapCase::Columns}, rng);
}

TEST(Maps, MatchTheirDefinitionsInEachSchemeOfAGpu) {
    cv::RNG rng(2);
    const auto traits = pretend(Hardware::Gpu);
    checkMaps({1503, 3, 3, CV_8U, CV_32F, MapCase::ImageRoi}, rng);
    checkMaps({7, 530, 6, CV_32F, CV_64F, MapCase::RowsRoi}, rng);
    checkMaps({70, 45, 3, CV_16U, CV_32F, MapCase::Columns}, rng);
    checkMaps({70, 43, 37, CV_8S, CV_32F, MapCase::Rows}, rng);
}

TEST(Maps, NeedNoFp64ForADoubleResult) {
    cv::RNG rng(3);
    const auto traits = pretend(Hardware::Small);
    const cvx::runtime::TraitsOverride slow([](auto& own) { own.launchBudget = 1e5; });
    checkMaps({170, 43, 37, CV_32F, CV_64F, MapCase::Rows}, rng);
    if (support::hasDevice()) {
        EXPECT_THAT(cvx::lastExecution().algorithm, HasSubstr("float pairs"));
    }

    // Nor is the range of floats a limit, for one sample or for all.
    for (const double spread : {1e-100, 1.0, 1e100}) {
        cv::Mat_<float> samples = cv::Mat::zeros(3, 43, CV_32F);
        samples(0, 0) = -FLT_MAX;
        samples(1, 1) = 1e-44F;
        cv::UMat distances;
        cvx::mahalanobis(upload(samples), samples.row(2),
                         cv::Mat::eye(43, 43, CV_64F) * spread * spread, distances);
        EXPECT_TRUE(support::ranOnTestDevice());
        const cv::Mat_<double> values = download(distances);
        EXPECT_NEAR(values(0) * spread / FLT_MAX, 1, 1e-12);
        EXPECT_NEAR(values(1) * spread / 1e-44F, 1, 1e-12);
        EXPECT_EQ(values(2), 0);
    }
}

TEST(Maps, FollowEveryChangeToAPca) {
    cvx::PCA pca;
    pca.mean = cv::Mat::zeros(1, 3, CV_32F);
    pca.eigenvectors = cv::Mat::eye(3, 3, CV_32F);
    pca.eigenvalues = cv::Mat::ones(3, 1, CV_32F);
    const cv::UMat sample = upload(cv::Mat(cv::Matx13f(1, 2, 4)));
    const auto lastOf = [&](auto map) {
        cv::UMat result;
        map(result);
        EXPECT_TRUE(support::ranOnTestDevice());
        return download(result).template at<float>(2);
    };
    const auto projected = [&] { return lastOf([&](cv::UMat& out) { pca.project(sample, out); }); };
    const auto whitened = [&] { return lastOf([&](cv::UMat& out) { pca.whiten(sample, out); }); };
    EXPECT_EQ(projected(), 4);
    pca.eigenvectors.at<float>(2, 0) = 3;
    EXPECT_EQ(projected(), 7);
    EXPECT_EQ(lastOf([&](cv::UMat& out) { pca.backProject(sample, out); }), 4);
    pca.mean.at<float>(2) = 1;
    EXPECT_EQ(projected(), 6);
    EXPECT_EQ(whitened(), 6);
    pca.eigenvalues.at<float>(2) = 4;
    EXPECT_EQ(whitened(), 3);
}

TEST(Maps, WriteOverTheirOwnInputs) {
    const cv::Mat samples = correlatedSamples(200, 200, CV_32F);
    cvx::PCA pca;
    pca.mean = samples.row(0).clone();
    pca.eigenvectors = samples.t() / 1e4;
    const cv::Mat expected = pca.project(samples);
    cv::Mat own = samples.clone();
    pca.project(own, own);
    EXPECT_TRUE(support::identical(own, expected));
    pca.project(samples, pca.eigenvectors);
    EXPECT_TRUE(support::identical(pca.eigenvectors, expected));
}

// The largest matrices go to LAPACK. That of an autoregression has an inverse in closed form.
TEST(Mahalanobis, TakesHundredsOfVariables) {
    constexpr double rho = 0.5;
    for (const int size : {768, 769}) {
        cv::Mat_<double> covar(size, size), x(1, size), distance;
        covar.forEach([](double& c, const int* at) { c = std::pow(rho, std::abs(at[0] - at[1])); });
        cv::RNG(1).fill(x, cv::RNG::UNIFORM, -1, 1);
        const cv::Mat origin = cv::Mat::zeros(1, size, CV_64F);
        const cv::Mat innovations = x.colRange(1, size) - rho * x.colRange(0, size - 1);
        const double expected =
            std::sqrt(x(0) * x(0) + innovations.dot(innovations) / (1 - rho * rho));
        cvx::mahalanobis(x, origin, covar, distance);
        EXPECT_NEAR(distance(0), expected, expected * boundFor(CV_64F));

        covar(size - 1, size - 1) = 0.1;
        EXPECT_THAT(support::errorOf([&] { cvx::MahalanobisMetric(origin, covar); }),
                    HasSubstr("singular"));
    }
}

TEST(Mahalanobis, KeepsANaNToItsOwnSample) {
    cv::Mat samples = correlatedSamples(100, 224, CV_32F);
    samples.at<float>(7, 223) = NAN;
    cv::UMat distances;
    cvx::mahalanobis(upload(samples), samples.row(0), cv::Mat::eye(224, 224, CV_32F), distances, 0,
                     CV_32F);
    const cv::Mat_<float> values = download(distances);
    EXPECT_EQ(values(0), 0);
    for (int s = 0; s < values.rows; ++s)
        EXPECT_EQ(std::isnan(values(s)), s == 7);
}

TEST(Mahalanobis, FillsAVector) {
    const cv::Mat_<int> points({3, 2}, {3, 4, 5, 12, 8, 15});
    std::vector<float> distances;
    cvx::mahalanobis(upload(points), cv::Vec2d(), cv::Matx22d::eye(), distances, 0, CV_32F);
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_THAT(distances, testing::ElementsAre(5, 13, 17));
}

TEST(Mahalanobis, RefusesASingularMatrixUnlessRegularised) {
    const cv::Mat point = cv::Mat_<double>({1, 2}, {3, 4}), origin = cv::Mat::zeros(1, 2, CV_64F);
    cv::Mat distances, covar, mean;
    const auto refusal = [&](cv::InputArray centre, cv::InputArray matrix,
                             double regularisation = 0) {
        return support::errorOf(
            [&] { cvx::mahalanobis(point, centre, matrix, distances, regularisation); });
    };
    EXPECT_THAT(refusal(origin, cv::Matx22d(1, 1, 1, 1)), HasSubstr("singular"));
    EXPECT_THAT(refusal(origin, cv::Matx22d(1, 0, 0, 0)), HasSubstr("singular"));
    EXPECT_THAT(refusal(origin, cv::Matx22d(-1, 0, 0, 1)), HasSubstr("singular"));
    EXPECT_THAT(refusal(origin, cv::Matx22d(1, 0.5, 0, 1)), HasSubstr("not symmetric"));
    EXPECT_THAT(refusal(origin, cv::Matx22d(1, 0, 0, NAN)), HasSubstr("NaN"));
    EXPECT_THAT(refusal(origin, cv::Matx33d::eye()), HasSubstr("mean has 2 values"));
    EXPECT_THAT(refusal(cv::Vec3d(), cv::Matx33d::eye()), HasSubstr("samples has 2 variables"));
    EXPECT_THAT(refusal(origin, cv::Matx22d::eye(), -1), HasSubstr("regularisation is -1"));
    for (const int depth : {CV_32F, CV_64F})
        for (const int count : {20, 39, 40}) {
            cvx::covariance(correlatedSamples(count, 40, CV_32F), covar, mean, noArray(), noArray(),
                            1, depth);
            EXPECT_THAT(refusal(mean, covar), HasSubstr("singular"));
        }
    EXPECT_TRUE(distances.empty());

    cvx::mahalanobis(point, origin, cv::Matx22d::zeros(), distances, 25);
    EXPECT_DOUBLE_EQ(distances.at<double>(0), 1);
    cvx::mahalanobis(point, origin, cv::Matx22d(9e-30, 0, 0, 1e30), distances);
    EXPECT_DOUBLE_EQ(distances.at<double>(0), 1e15);
}

TEST(Mahalanobis, NamesTheVariablesThatMakeAMatrixSingular) {
    const auto refusalOf = [](const cv::Mat& samples, int depth) {
        cv::Mat covar, mean;
        cvx::covariance(samples, covar, mean, noArray(), noArray(), 1, depth);
        return support::errorOf([&] { cvx::MahalanobisMetric(mean, covar); });
    };
    for (const int depth : {CV_32F, CV_64F}) {
        cv::Mat samples = correlatedSamples(300, 12, CV_64F);
        samples.col(7) = 3;
        EXPECT_THAT(refusalOf(samples, depth), HasSubstr("singular: variable 7 is constant."));
        samples.col(0) = 0, samples.colRange(8, 10) = 1;
        samples.col(5) = 2 * samples.col(1) - samples.col(3);
        EXPECT_THAT(refusalOf(samples, depth),
                    HasSubstr("variables 0, 7 to 9 are constant; variable 5 follows from "
                              "variables 1, 3."));
        samples.col(11) = 1e6 * samples.col(2);
        EXPECT_THAT(refusalOf(samples, depth), HasSubstr("variables 5, 11 follow from"));
        EXPECT_THAT(refusalOf(correlatedSamples(6, 12, CV_64F), depth),
                    HasSubstr("variables 5 to 11 follow from"));
    }
}

struct PcaCase {
    int count, variables, depth, flags;
};

class PcaOf : public testing::TestWithParam<PcaCase> {};
INSTANTIATE_TEST_SUITE_P(Pca, PcaOf,
                         testing::Values(PcaCase{500, 140, CV_8U, cv::PCA::DATA_AS_ROW},
                                         PcaCase{300, 7, CV_64F, cv::PCA::DATA_AS_COL},
                                         PcaCase{7, 300, CV_64F, cv::PCA::DATA_AS_COL},
                                         PcaCase{7, 300, CV_64F, cv::PCA::DATA_AS_ROW}));

TEST_P(PcaOf, DiagonalisesTheCovarianceAndProjects) {
    const PcaCase& c = GetParam();
    const auto oriented = [&](const cv::Mat& m) { return c.flags ? cv::Mat(m.t()) : m; };
    const cv::Mat samples = correlatedSamples(c.count, c.variables, c.depth);
    const cv::UMat data = upload(oriented(samples));
    const int kept = std::min(c.count - 1, c.variables);
    const cvx::PCA pca(data, noArray(), c.flags, kept);
    EXPECT_TRUE(support::ranOnTestDevice());
    const double bound = boundFor(pca.mean.depth());
    ASSERT_EQ(pca.eigenvectors.size(), cv::Size(c.variables, kept));
    ASSERT_EQ(pca.eigenvalues.type(), std::max(CV_32F, c.depth));

    const Reference expected = reference(samples, 0);
    const cv::Mat_<double> vectors = pca.eigenvectors, values = pca.eigenvalues;
    EXPECT_LT(relativeError(pca.mean, oriented(expected.mean)), bound);
    EXPECT_LT(relativeError(vectors * vectors.t(), cv::Mat::eye(kept, kept, CV_64F)), bound);
    EXPECT_LT(relativeError(vectors.t() * cv::Mat::diag(values) * vectors, expected.covar), bound);
    EXPECT_TRUE(std::is_sorted(values[0], values[0] + kept, std::greater()));

    cv::UMat coordinates, rebuilt, white;
    pca.project(data, coordinates);
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_LT(relativeError(coordinates, oriented(deviations(samples, pca.mean) * vectors.t())),
              bound);
    pca.backProject(coordinates, rebuilt);
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_LT(relativeError(rebuilt, oriented(samples)), bound);
    pca.whiten(data, white);
    EXPECT_LT(relativeError(reference(oriented(download(white)), 0).covar,
                            cv::Mat::eye(kept, kept, CV_64F)),
              10 * bound);
}

TEST(Pca, RebuildsFewSamplesFromAllTheirComponents) {
    const cv::Mat distinct = correlatedSamples(7, 301, CV_64F);
    for (const cv::Mat& samples : {distinct, cv::repeat(distinct, 2, 1), distinct.row(0)}) {
        const cvx::PCA pca(upload(samples), noArray(), cv::PCA::DATA_AS_ROW);
        EXPECT_LT(relativeError(pca.eigenvectors * pca.eigenvectors.t(),
                                cv::Mat::eye(samples.rows, samples.rows, CV_64F)),
                  1e-12);
        EXPECT_LT(relativeError(pca.backProject(pca.project(samples)), samples), 1e-12);
    }
}

/// The rows of a product of reflections, scaled; and their eigenvalues about a mean of zero.
std::pair<cv::Mat_<double>, cv::Mat_<double>> knownSpectrum(int size, double decay, double scale,
                                                            cv::RNG& rng) {
    cv::Mat_<double> samples = cv::Mat::eye(size, size, CV_64F), u(1, size);
    cv::Mat_<double> expected(size, 1);
    for (int i = 0; i < 3; ++i) {
        rng.fill(u, cv::RNG::NORMAL, 0, 1);
        samples -= samples * u.t() * u * (2 / u.dot(u));
    }
    for (int i = 0; i < size; ++i) {
        samples.row(i) *= scale * std::pow(decay, i);
        expected(i) = std::pow(scale * std::pow(decay, i), 2) / size;
    }
    return {samples, expected};
}

TEST(Pca, FindsKnownSpectraOfAnySizeAndScale) {
    cv::RNG rng(3);
    for (const int size : {1, 2, 3, 8, 9, 31, 64, 384, 385})
        for (const double decay : {1.0, 0.9, 1e-2, 1e-40})
            for (const double scale : {1.0, 1e-120, 1e120}) {
                if (size > 64 && (decay != 0.9 || scale != 1))
                    continue;
                const support::InstructionSet set(int(rng(60)));
                SCOPED_TRACE(cv::format("%d, %g, %g", size, decay, scale));
                const auto [samples, expected] = knownSpectrum(size, decay, scale, rng);
                const cvx::PCA pca(samples, cv::Mat::zeros(1, size, CV_64F), cv::PCA::DATA_AS_ROW);
                const cv::Mat vectors = pca.eigenvectors, values = pca.eigenvalues / expected(0);
                EXPECT_LT(relativeError(values, expected / expected(0)), 1e-13);
                EXPECT_LT(relativeError(vectors * vectors.t(), cv::Mat::eye(size, size, CV_64F)),
                          1e-13);
                EXPECT_LT(relativeError(vectors.t() * cv::Mat::diag(values) * vectors,
                                        samples.t() * samples / size / expected(0)),
                          1e-13);
            }
}

TEST(Pca, FindsAFewLeadingComponentsOfMany) {
    constexpr int size = 150, kept = 9;
    for (const double decay : {1.0, 0.9, 0.3, 1e-40, 0.0})
        for (const double scale : {1.0, 1e-120, 1e-73, 1e73, 1e120}) {
            SCOPED_TRACE(cv::format("%g, %g", decay, scale));
            cv::RNG rng(4);
            const auto [samples, expected] = knownSpectrum(size, decay, scale, rng);
            const cvx::PCA pca(samples, cv::Mat::zeros(1, size, CV_64F), cv::PCA::DATA_AS_ROW,
                               kept);
            const cv::Mat vectors = pca.eigenvectors, values = pca.eigenvalues / expected(0);
            EXPECT_LT(relativeError(values, expected.rowRange(0, kept) / expected(0)), 1e-13);
            EXPECT_LT(relativeError(vectors * vectors.t(), cv::Mat::eye(kept, kept, CV_64F)),
                      1e-13);
            EXPECT_LT(relativeError(vectors * (samples.t() * samples / size / expected(0)),
                                    cv::Mat::diag(values) * vectors),
                      1e-13);
        }
}

/// Variances 16, 4, 1 and 0 along the axes.
cv::Mat axisSamples() {
    cv::Mat_<double> samples(8, 4);
    for (int s = 0; s < 8; ++s)
        cv::Mat(cv::Matx14d(s & 1 ? 4 : -4, s & 2 ? 2 : -2, s & 4 ? 1 : -1, 5))
            .copyTo(samples.row(s));
    return samples;
}

TEST(Pca, KeepsTheFewestComponentsThatRetainTheVariance) {
    for (const auto& [share, kept] : {std::pair(0.5, 1), {0.77, 2}, {0.95, 2}, {0.96, 3}})
        EXPECT_EQ(cvx::PCA(axisSamples(), noArray(), cv::PCA::DATA_AS_ROW, share).eigenvalues.rows,
                  kept);
}

TEST(Pca, CentresOnAGivenMeanAndTakesAnImage) {
    const cvx::PCA pca(axisSamples().reshape(4, 2), cv::Matx14d(0, 0, 0, 0), cv::PCA::DATA_AS_ROW);
    EXPECT_LT(relativeError(pca.eigenvalues, cv::Mat(cv::Matx41d(25, 16, 4, 1))), 1e-15);
    EXPECT_LT(relativeError(pca.project(axisSamples().reshape(4, 2)).row(0),
                            cv::Mat(cv::Matx14d(5, -4, -2, -1))),
              1e-15);
}

/// Floats with deviations of 1e4, 1 and 0.5, of which the first two are turned by `angle`.
cv::Mat_<float> unevenSamples(double angle) {
    cv::Mat_<double> noise(2000, 3);
    cv::RNG(5).fill(noise, cv::RNG::NORMAL, 0, 1);
    const double c = std::cos(angle), s = std::sin(angle);
    return cv::Mat(noise * cv::Mat(cv::Matx33d(1e4 * c, 1e4 * s, 0, -s, c, 0, 0, 0, 0.5)) + 3);
}

TEST(Pca, WhitensSmallVariancesBesideLargeOnes) {
    for (const double angle : {0.0, 0.01, 0.7})
        for (const int kept : {2, 3}) {
            SCOPED_TRACE(cv::format("%g, %d", angle, kept));
            const cv::Mat samples = unevenSamples(angle);
            const cvx::PCA pca(upload(samples), noArray(), cv::PCA::DATA_AS_ROW, kept);
            EXPECT_TRUE(support::ranOnTestDevice());
            ASSERT_EQ(pca.mean.type(), CV_32F);
            cv::Mat_<double> expected;
            cv::eigen(reference(samples, 0).covar, expected);
            for (int i = 0; i < kept; ++i)
                EXPECT_NEAR(pca.eigenvalues.at<float>(i) / expected(i), 1, boundFor(CV_32F));
            cv::UMat white;
            pca.whiten(upload(samples), white);
            const cv::Mat_<double> covar = reference(download(white), 0).covar;
            // Turned, a float component leaks a rounding of 1e4 into the small coordinate.
            EXPECT_LT(relativeError(covar, cv::Mat::eye(kept, kept, CV_64F)),
                      angle == 0 ? boundFor(CV_32F) : 1e4 * FLT_EPSILON);
            EXPECT_NEAR(covar(1, 1), 1, angle == 0 ? boundFor(CV_32F) : 1e-4);
        }
}

TEST(Pca, RefusesToWhitenRoundingNoise) {
    const cv::Mat_<float> uneven = unevenSamples(0.7);
    for (const float offset : {0.0F, 1e6F})
        for (const int depth : {CV_32F, CV_64F}) {
            cv::Mat samples, white;
            cv::Mat(uneven + offset).convertTo(samples, depth);
            samples.col(2) = samples.col(0) * 0.3 + samples.col(1);
            const cvx::PCA pca(upload(samples), noArray(), cv::PCA::DATA_AS_ROW);
            EXPECT_THAT(support::errorOf([&] { pca.whiten(samples, white); }),
                        HasSubstr("component 2 has no variance"));
        }
    EXPECT_THAT(support::errorOf([&] { cvx::PCA(cv::Mat(uneven * 1e20), noArray(), 0); }),
                HasSubstr("CV_64F"));
}

TEST(Mahalanobis, TakesSmallVariancesBesideLargeOnes) {
    const cv::Mat samples = unevenSamples(0);
    cv::UMat covar, mean, distances;
    cvx::covariance(upload(samples), covar, mean, noArray(), noArray(), 0, CV_32F);
    cvx::mahalanobis(upload(samples), mean, covar, distances, 0, CV_32F);
    EXPECT_TRUE(support::ranOnTestDevice());
    // The mean square distance is the number of variables.
    EXPECT_NEAR(cv::norm(download(distances), cv::NORM_L2SQR) / samples.rows, 3,
                3 * boundFor(CV_32F));
}

TEST(Pca, SharesItsFilesWithStockPca) {
    cv::FileStorage out(".yml", cv::FileStorage::WRITE | cv::FileStorage::MEMORY);
    const cv::PCA stock(axisSamples(), noArray(), cv::PCA::DATA_AS_ROW, 2);
    stock.write(out);
    cvx::PCA loaded;
    loaded.read(cv::FileStorage(out.releaseAndGetString(), cv::FileStorage::MEMORY).root());
    EXPECT_LT(relativeError(loaded.project(axisSamples()), stock.project(axisSamples())), 1e-15);
}

TEST(Pca, RefusesBadInputAndStaysAsItWas) {
    cvx::PCA pca;
    cv::Mat result, withNaN = axisSamples();
    withNaN.at<double>(3) = NAN;
    EXPECT_THAT(support::errorOf([&] { pca.project(axisSamples()); }), HasSubstr("PCA is empty"));
    pca(axisSamples(), noArray(), cv::PCA::DATA_AS_ROW);
    EXPECT_THAT(support::errorOf([&] { pca(cv::Mat(), noArray(), 0); }),
                HasSubstr("data is empty"));
    EXPECT_THAT(support::errorOf([&] { pca(withNaN, noArray(), 0); }), HasSubstr("NaN"));
    EXPECT_THAT(support::errorOf([&] { pca(axisSamples(), noArray(), 0, 1.5); }),
                HasSubstr("retainedVariance"));
    EXPECT_THAT(support::errorOf([&] { pca(axisSamples(), cv::Matx13d(), 0); }),
                HasSubstr("mean is 1 x 3"));
    EXPECT_THAT(support::errorOf([&] { pca.project(axisSamples().t()); }),
                HasSubstr("has 8 variables"));
    EXPECT_THAT(support::errorOf([&] { pca.whiten(axisSamples(), result); }),
                HasSubstr("component 3"));
    pca.whiten(axisSamples(), result, 9);
    EXPECT_DOUBLE_EQ(result.at<double>(1, 0), 0.8);
}

}  // namespace
