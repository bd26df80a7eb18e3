// A few components of many, which block iteration finds on the host or on a GPU with fp64.
#include "ops/projection/subspace.hpp"
#include "projection/trial.hpp"

namespace {

using namespace covariance_test;
using namespace projection_test;
using cv::Mat, cv::Mat_, cv::noArray;
using support::upload;

constexpr int size = 260, kept = 12;

using Spectrum = double (*)(int);
double falling(int i) {
    return 1.0 / (i + 1);
}

const std::pair<const char*, Spectrum> spectra[] = {
    {"falling", falling},
    {"steep", [](int i) { return std::pow(0.4, i); }},
    {"flat", [](int i) { return 1 + 0.1 * std::exp(-i / 60.0); }},
    {"repeated", [](int i) { return falling(i / 5); }},
    {"low rank", [](int i) { return i < kept + 3 ? falling(i) : 0; }},
    {"signals on noise", [](int i) { return (i < 4 ? 1e5 : 0) + 1 + 0.3 * std::exp(-i / 60.0); }},
    {"huge", [](int i) { return 1e240 * falling(i); }},
    {"tiny", [](int i) { return 1e-240 * falling(i); }}};

Mat_<double> leadingOf(Spectrum spectrum) {
    Mat_<double> variances(kept, 1);
    for (int i = 0; i < kept; ++i)
        variances(i) = spectrum(i);
    return variances;
}

/// The variances, along axes that a few reflections have turned.
Mat_<double> covarianceWith(Spectrum spectrum) {
    Mat_<double> covar = Mat::zeros(size, size, CV_64F), u(size, 1);
    for (int i = 0; i < size; ++i)
        covar(i, i) = spectrum(i);
    cv::RNG rng(1);
    for (int reflection = 0; reflection < 3; ++reflection) {
        rng.fill(u, cv::RNG::NORMAL, 0, 1);
        u *= std::sqrt(2 / u.dot(u));
        covar -= u * Mat(u.t() * covar);
        covar -= Mat(covar * u) * u.t();
    }
    return (covar + covar.t()) / 2;
}

class LeadingComponents : public testing::Test {
protected:
    /// Checks the components against their definition, to within `bound` of the largest variance.
    static void expectComponentsOf(const Mat_<double>& covar, const cvx::PCA& pca,
                                   const Mat_<double>& variances, double bound) {
        const Mat_<double> vectors = pca.eigenvectors, values = pca.eigenvalues;
        EXPECT_LT(relativeError(values, variances.rowRange(0, kept)), bound);
        EXPECT_LT(relativeError(vectors * vectors.t(), Mat::eye(kept, kept, CV_64F)), bound);
        for (int i = 0; i < kept; ++i)
            EXPECT_LT(cv::norm((vectors.row(i) * covar - values(i) * vectors.row(i)) / values(0)),
                      bound);
    }

    static void expectAlgorithm(const std::string& name) {
        EXPECT_TRUE(support::ranOnTestDevice());
        if (support::hasDevice() && cvx::ocl::currentDevice().fp64) {
            EXPECT_EQ(cvx::lastExecution().algorithm, name);
        }
    }

    static cvx::PCA analyse(const Mat& covar) {
        return {uploadAsRoi(covar), Mat::zeros(1, size, CV_32F), cvx::DATA_AS_COVARIANCE, kept};
    }

    const cvx::runtime::TraitsOverride gpu{[](cvx::runtime::DeviceTraits& traits) {
        traits.isCpu = false;
        traits.doubleCost = 2;
        traits.computeUnits = 40;
    }};
};

TEST_F(LeadingComponents, AreThoseOfAnySpectrum) {
    if (!support::hasDevice() || !cvx::ocl::currentDevice().fp64)
        GTEST_SKIP() << "only a device with fp64 iterates";
    for (const auto& [name, spectrum] : spectra) {
        SCOPED_TRACE(name);
        const Mat_<double> covar = covarianceWith(spectrum);
        const cvx::PCA pca = analyse(covar);
        expectAlgorithm("block iteration");
        expectComponentsOf(covar, pca, leadingOf(spectrum), 1e-13);
    }
    EXPECT_TRUE(support::identical(analyse(covarianceWith(falling)).eigenvectors,
                                   analyse(covarianceWith(falling)).eigenvectors));
}

TEST_F(LeadingComponents, AreThoseOfAnySpectrumOnTheHost) {
    // The host iterates only on larger matrices, so the rest is filled with zeros.
    constexpr int wide = 3 * size;
    for (const auto& [name, spectrum] : spectra) {
        SCOPED_TRACE(name);
        Mat_<double> covar = Mat::zeros(wide, wide, CV_64F);
        covarianceWith(spectrum).copyTo(covar({size, 2 * size}, {size, 2 * size}));
        const cvx::PCA pca(covar, Mat::zeros(1, wide, CV_32F), cvx::DATA_AS_COVARIANCE, kept);
        expectComponentsOf(covar, pca, leadingOf(spectrum), 1e-13);
        // Without a gap after the wanted eigenvalues, the direct solver may be sooner done.
        if (spectrum(2 * kept) < 0.6 * spectrum(kept - 1)) {
            const auto found = cvx::projection::iterateOnHost(covar, kept, CV_64F);
            ASSERT_TRUE(found);
            EXPECT_TRUE(support::identical(found->eigen.values, pca.eigenvalues));
        }
    }
}

TEST_F(LeadingComponents, AreLeftToTheHostWhereIterationWouldLoseDigits) {
    if (!support::hasDevice() || !cvx::ocl::currentDevice().fp64)
        GTEST_SKIP() << "only a device with fp64 iterates";
    for (const Spectrum spectrum :
         {+[](int i) { return i ? falling(i) : 1e12; }, +[](int i) { return i < 3 ? 1.0 : 0; }}) {
        const Mat covar = covarianceWith(spectrum);
        const cvx::PCA pca = analyse(covar);
        expectAlgorithm("eigenvectors on the host");
        EXPECT_TRUE(support::identical(
            pca.eigenvalues, cvx::PCA(covar, pca.mean, cvx::DATA_AS_COVARIANCE, kept).eigenvalues));
    }
}

TEST_F(LeadingComponents, OfFloatSamplesAreThoseOfTheDirectSolver) {
    Mat_<float> samples(600, size);
    cv::RNG(2).fill(samples, cv::RNG::NORMAL, 0, 1);
    for (int v = 0; v < size; ++v)
        samples.col(v) *= std::sqrt(falling(v));
    const Mat_<double> covar = reference(samples, 0).covar;
    Mat_<double> variances;
    cv::eigen(covar, variances);
    const cvx::PCA pca(upload(samples), noArray(), cv::PCA::DATA_AS_ROW, kept);
    expectAlgorithm("block iteration");
    expectComponentsOf(covar, pca, variances, boundFor(CV_32F));

    // From the same CV_32F matrix, the solvers differ by a rounding.
    Mat rounded, mean;
    cvx::covariance(upload(samples), rounded, mean, noArray(), noArray(), 0, CV_32F);
    const cvx::PCA all(rounded, mean, cvx::DATA_AS_COVARIANCE);
    for (const cvx::PCA& few : {pca, cvx::PCA(rounded, mean, cvx::DATA_AS_COVARIANCE, kept)}) {
        EXPECT_LE(cv::norm(few.eigenvalues / all.eigenvalues.rowRange(0, kept) - 1, cv::NORM_INF),
                  FLT_EPSILON);
        EXPECT_LE(cv::norm(few.eigenvectors, all.eigenvectors.rowRange(0, kept), cv::NORM_INF),
                  FLT_EPSILON);
    }

    samples(7, 9) = NAN;
    EXPECT_THAT(support::errorOf([&] { cvx::PCA(upload(samples), noArray(), 0, kept); }),
                testing::HasSubstr("NaN"));
}

}  // namespace
