#include "covariance/reference.hpp"

#include <rapidcheck/gtest.h>

namespace {

using namespace covariance_test;
using cvx::CovarianceAccumulator;
using support::upload;
using testing::HasSubstr;

testing::AssertionResult holds(const CovarianceAccumulator& accumulator,
                               const Reference& expected) {
    cv::UMat covar, mean;
    accumulator.result(covar, mean);
    return matches(covar, mean, expected);
}

std::string saved(const CovarianceAccumulator& accumulator, const char* extension = ".yml") {
    cv::FileStorage storage(extension, cv::FileStorage::WRITE | cv::FileStorage::MEMORY);
    storage << "statistics" << accumulator;
    return storage.releaseAndGetString();
}

void load(const std::string& text, CovarianceAccumulator& accumulator) {
    cv::FileStorage(text, cv::FileStorage::READ | cv::FileStorage::MEMORY)["statistics"] >>
        accumulator;
}

RC_GTEST_PROP(Accumulator, MeetsTheBoundForAnyChunkingOnAnySide, (uint32_t seed)) {
    cv::RNG rng(seed + 1);
    const cv::Mat samples = hardSamples(2000, 10, CV_64F, seed + 1);
    CovarianceAccumulator parts[3];
    for (int first = 0; first < samples.rows;) {
        const int end = std::min(samples.rows, first + int(std::exp(rng.uniform(0.0, 6.0))));
        CovarianceAccumulator& part = parts[rng.uniform(0, 3)];
        if (rng.uniform(0, 4)) {
            part.add(upload(samples.rowRange(first, end)));
            RC_ASSERT(bool(support::ranOnTestDevice()));
        } else {
            part.add(samples.rowRange(first, end).t(), cv::noArray(), cv::noArray(),
                     cvx::SAMPLES_IN_COLS);
        }
        first = end;
    }
    CovarianceAccumulator all;
    for (const CovarianceAccumulator& part : parts)
        all.merge(part);
    const auto result = holds(all, reference(samples));
    RC_LOG() << result.message();
    RC_ASSERT(bool(result) && all.count() == 2000);
}

TEST(Accumulator, DoesNotDriftOverManyWeightedSingleSamples) {
    const cv::Mat samples = hardSamples(50000, 6, CV_64F),
                  tenths(50000, 1, CV_64F, cv::Scalar(0.1));
    CovarianceAccumulator accumulator;
    for (int s = 0; s < samples.rows; ++s)
        accumulator.add(samples.row(s), cv::noArray(), cv::noArray(), cvx::SAMPLES_IN_ROWS,
                        tenths.row(s));
    EXPECT_TRUE(holds(accumulator, reference(samples, 1, {{}, {}, tenths})));
}

TEST(Accumulator, TakesAChunkThatItsMaskEmpties) {
    const cv::Mat samples = hardSamples(100, 3, CV_8U), image = samples.reshape(3, 10);
    CovarianceAccumulator accumulator;
    accumulator.add(upload(image), cv::Mat::zeros(10, 10, CV_8U));
    EXPECT_EQ(accumulator.count(), 0);
    accumulator.add(upload(image));
    EXPECT_TRUE(holds(accumulator, reference(samples)));
    EXPECT_TRUE(support::ranOnTestDevice());
}

TEST(Accumulator, GivesZeroForAHugeConstant) {
    const cv::Mat_<double> samples({2, 2}, {1e200, 1, 1e200, 3});
    CovarianceAccumulator accumulator;
    accumulator.add(upload(samples));
    cv::Matx22d covar;
    accumulator.result(covar);
    EXPECT_EQ(covar, cv::Matx22d(0, 0, 0, 2));
}

TEST(Accumulator, MergesAcrossDevices) {
    const std::vector<cvx::ocl::DeviceInfo> devices = cvx::ocl::listDevices();
    const cv::Mat samples = hardSamples(100 * int(devices.size() + 1), 3, CV_8U);
    CovarianceAccumulator all, wandering;
    all.add(upload(samples.rowRange(0, 100)));
    wandering = all;
    for (int i = 0; i < int(devices.size()); ++i) {
        CovarianceAccumulator part;
        {
            const cvx::ocl::DeviceScope scope(devices[i].selector);
            const cv::UMat chunk = upload(samples.rowRange(100 * (i + 1), 100 * (i + 2)));
            part.add(chunk);
            wandering.add(chunk);
        }
        all.merge(part);
    }
    EXPECT_TRUE(holds(all, reference(samples)));
    EXPECT_TRUE(holds(wandering, reference(samples)));
}

TEST(Accumulator, CopiesAreIndependentAndCanMergeWithThemselves) {
    const cv::Mat samples = hardSamples(100, 3, CV_8U);
    CovarianceAccumulator original;
    original.add(upload(samples));
    const CovarianceAccumulator copy = original;
    original.merge(original);
    original.add(upload(samples));
    original.add(upload(samples));
    EXPECT_TRUE(holds(copy, reference(samples)));
    EXPECT_TRUE(holds(original, reference(cv::repeat(samples, 4, 1))));
}

TEST(Accumulator, SurvivesSavingInEachFormat) {
    cv::Mat samples = hardSamples(300, 10, CV_64F);
    samples.at<double>(5, 4) = NAN;
    CovarianceAccumulator first;
    first.add(upload(samples.rowRange(0, 70)));
    first.add(upload(samples.rowRange(70, 150)));
    for (const char* extension : {".yml", ".xml", ".json", ".yml?base64"}) {
        CovarianceAccumulator loaded;
        load(saved(CovarianceAccumulator(), extension), loaded);
        load(saved(first, extension), loaded);
        EXPECT_EQ(saved(loaded), saved(first));
        loaded.add(upload(samples.rowRange(150, 300)));
        EXPECT_TRUE(holds(loaded, reference(samples))) << extension;
    }
}

/// The samples (0 2), (1 1), (2 0), as format version 1 has them.
const std::string versionOne = R"(%YAML:1.0
---
statistics:
   format: cvx covariance accumulator
   version: 1
   variables: 2
   totals: !!opencv-matrix
      rows: 1
      cols: 7
      dt: d
      data: [ 3., 3., 0., 3., 0., 6., 0. ]
   moments: !!opencv-matrix
      rows: 6
      cols: 2
      dt: d
      data: [ 1., 1., 0., 0., 2., -2., -2., 2., 0., 0., 0., 0. ]
   checksum: fnv-855cff88d0902560
)";

TEST(Accumulator, ReadsFormatVersionOne) {
    CovarianceAccumulator accumulator;
    load(versionOne, accumulator);
    EXPECT_EQ(accumulator.count(), 3);
    EXPECT_TRUE(holds(accumulator, reference(cv::Mat_<double>({3, 2}, {0, 2, 1, 1, 2, 0}))));
}

TEST(Accumulator, RefusesDamagedOrMismatchedDataAndStaysAsItWas) {
    const cv::Mat samples = hardSamples(100, 3, CV_8U);
    CovarianceAccumulator accumulator, other;
    EXPECT_THAT(support::errorOf([&] {
                    cv::Mat covar;
                    accumulator.result(covar);
                }),
                HasSubstr("no samples"));
    accumulator.add(upload(samples));
    const std::array<std::string, 3> changes[] = {
        {"statistics", "other", "is missing"},
        {"cvx covariance", "some other", "does not hold"},
        {"version: 1", "version: 2", "Upgrade cvx"},
        {"variables: 2", "variables: 60000", "its moments"},
        {"-2., -2.", "-2., -3.", "its checksum"},
        {"-2., -2.", "-2.", "its moments"},
        {"-2., -2.", "-2., x", "its moments"},
        {"totals:", "total:", "its totals"},
        {"---", "---", "has 2 variables"}};
    for (const auto& change : changes) {
        std::string text = versionOne;
        text.replace(text.find(change[0]), change[0].size(), change[1]);
        EXPECT_THAT(support::errorOf([&] { load(text, accumulator); }), HasSubstr(change[2]));
    }
    load(versionOne, other);
    EXPECT_THAT(support::errorOf([&] { accumulator.merge(other); }),
                HasSubstr("other has 2 variables"));
    EXPECT_THAT(support::errorOf([&] { accumulator.add(samples.t()); }),
                HasSubstr("has 100 variables"));
    EXPECT_THAT(
        support::errorOf([&] { accumulator.add(samples, cv::noArray(), std::vector(100, -1)); }),
        HasSubstr("negative"));
    EXPECT_TRUE(holds(accumulator, reference(samples)));
}

}  // namespace
