// The other tests here are only as good as their judge.
#include "reliability/catalogue.hpp"
#include "support/support.hpp"

#include <set>

namespace reliability {
namespace {

using cases::Expected, cases::Reference;
using cv::Mat;

TEST(Judge, MatchesNothingToAnEmptyExpectation) {
    const Mat ones = Mat::ones(2, 3, CV_32F);
    EXPECT_EQ(Reference({Expected(ones)}).errorOf(Mats{ones}), 0);
    EXPECT_EQ(Reference({}).errorOf(Mats{ones}), INFINITY);
    EXPECT_EQ(Reference({}).errorOf(Mats{}), INFINITY);
    EXPECT_EQ(Reference({Expected(Mat())}).errorOf(Mats{Mat()}), INFINITY);
    EXPECT_EQ(Reference({Expected(ones), Expected(ones)}).errorOf(Mats{ones}), INFINITY);
}

TEST(Judge, FindsAnyWrongElementSizeOrType) {
    const Mat image = cases::noise({5, 4}, CV_32FC3);
    const Reference reference({Expected(image, 2)});
    for (int i = 0; i < 60; ++i) {
        Mat wrong = image.clone();
        wrong.ptr<float>()[i] += 1;
        EXPECT_NEAR(reference.errorOf(wrong, 0), 0.5, 1e-4);
        wrong.ptr<float>()[i] = NAN;
        EXPECT_EQ(reference.errorOf(wrong, 0), INFINITY);
    }
    EXPECT_EQ(reference.errorOf(image.t(), 0), INFINITY);
    EXPECT_EQ(reference.errorOf(support::toDoubles(image), 0), INFINITY);
}

TEST(Judge, RefusesZerosForEveryCheck) {
    for (const Check& check : catalogue(0)) {
        const Job job = check.job();
        const Reference reference(job.reference());
        ASSERT_FALSE(reference.outputs().empty()) << check;
        for (size_t i = 0; i < reference.outputs().size(); ++i) {
            const Reference::Output& output = reference.outputs()[i];
            EXPECT_GT(reference.errorOf(Mat::zeros(output.size, output.type), i), job.bound)
                << check;
        }
    }
}

TEST(Judge, HasACheckOfEveryOperation) {
    std::set<std::string> all, checked;
    const auto operationOf = [](const cases::Case& c) {
        return c.name.substr(0, c.name.find('/'));
    };
    for (const cases::Case& c : cases::all())
        all.insert(operationOf(c));
    for (const Check& check : catalogue(cases::KernelsOnly))
        checked.insert(operationOf(*check.of));
    EXPECT_EQ(checked, all);
}

/// With no program to build, this is quick, and it holds each reference to the CPU path.
TEST(Judge, AgreesWithTheCpuPathAndWithStockOpenCv) {
    const cvx::ocl::DeviceScope host("disabled");
    for (const cases::Case& c : cases::all())
        for (int seed = 0; seed < 4 && !(c.traits & cases::DeviceOnly); ++seed) {
            const Job job = c.job(c.draw(seed, 500, 3000, 9));
            SCOPED_TRACE(c.name + ", " + job.description);
            const Reference reference(job.reference());
            cases::Arguments own(job, false), stock(job, false);
            job.call(own);
            EXPECT_LE(reference.errorOf(own.results()), job.bound);
            // Stock OpenCV is held only to doing the same job. Version 5 saturates 0 / 0.
            if (job.stock && c.name != "convolution/richardsonLucy" &&
                c.name != "convolution/holes" &&
                (c.name != "convolution/scattered" || CV_VERSION_MAJOR < 5)) {
                job.stock(stock);
                EXPECT_LE(reference.errorOf(stock.results()[0], 0), 1e-2);
            }
        }
}

}  // namespace
}  // namespace reliability
