// A driver that miscompiles one program, through OpenCV's pointer to clCreateProgramWithSource.
#include "arrays/arrays.hpp"
#include "arrays/dispatch.hpp"
#include "convolution/trial.hpp"
#include "covariance/reference.hpp"
#include "device/selection.hpp"
#include "kernel/builtin.hpp"
#include "kernel/program.hpp"
#include "kernel/verdict.hpp"
#include "support/regex.hpp"

#include <opencv2/imgproc.hpp>

#include <filesystem>

namespace {

using cv::Mat;
using cv::Mat_;
using cv::UMat;
using cvx::runtime::Verdict;
using support::upload;
using testing::HasSubstr;

class Miscompiling : public testing::Test {
protected:
    static inline std::pair<std::string, std::string> fault;
    static inline decltype(clCreateProgramWithSource_pfn) driver = nullptr;
    static inline int spoiled = 0;

    static cl_program CL_API_CALL create(cl_context context, cl_uint count, const char** texts,
                                         const size_t* lengths, cl_int* status) {
        std::string source = texts[0];
        const size_t place = source.find(fault.first);
        if (place == std::string::npos)
            return driver(context, count, texts, lengths, status);
        ++spoiled;
        const char* text = source.replace(place, fault.first.size(), fault.second).c_str();
        return driver(context, 1, &text, nullptr, status);
    }

    static void miscompile(const std::string& right, const std::string& wrong,
                           const std::string& folder = "") {
        fault = {right, wrong};
        cvx::ocl::setProgramCache({folder});
        // OpenCV sets its pointer at the first call.
        UMat unused;
        cvx::ocl::Elementwise("x", "x").run(unused, upload(Mat::ones(1, 1, CV_8U)));
        driver = std::exchange(clCreateProgramWithSource_pfn, create);
    }

    void SetUp() override {
        if (!cv::ocl::useOpenCL())
            GTEST_SKIP() << "needs a device";
        cvx::setStrictMode(false);
        spoiled = 0;
    }

    void TearDown() override {
        if (driver)
            clCreateProgramWithSource_pfn = driver;
        cvx::setStrictMode(wasStrict_);
        cvx::ocl::setProgramCache(cache_);
    }

private:
    bool wasStrict_ = cvx::strictMode();
    cvx::ocl::ProgramCache cache_ = cvx::ocl::programCache();
};

void expectRefused() {
    EXPECT_FALSE(cvx::lastExecution().openCL);
    EXPECT_THAT(cvx::lastExecution().reason, HasSubstr("gave a wrong result"));
}

/// Black, as a camera's first frame may be, would hide the fault.
TEST_F(Miscompiling, AFilterThatLosesTheEndOfItsRows) {
    miscompile("top + y, cols * channels, to)", "top + y, cols * channels - 1, to)");
    const cvx::runtime::TraitsOverride cpu(
        [](auto& traits) { traits.isCpu = true, traits.ptxArch = 0; });
    const Mat box = Mat::ones(3, 3, CV_32F);
    UMat image = upload(Mat::zeros(97, 131, CV_8U));
    testing::internal::CaptureStderr();
    cvx::filter2D(image, image, -1, box / 9);
    expectRefused();
    EXPECT_EQ(cv::countNonZero(support::download(image)), 0);

    cv::RNG random = seeded();
    const Mat pixels = randomImage({131, 97}, CV_8U, random) / 9;
    Mat expected;
    cv::filter2D(pixels, expected, -1, box);
    cvx::filter2D(upload(pixels), image, -1, box);
    expectRefused();
    EXPECT_TRUE(support::identical(image, expected));
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                support::matchesRegex("[^\n]*gave a wrong result[^\n]*\n"));
    EXPECT_EQ(spoiled, 1);
}

TEST_F(Miscompiling, ACovarianceLeavesItsAccumulatorRight) {
    miscompile("#define addTotals(a, b) ((a) + (b))", "#define addTotals(a, b) ((a) | (b))");
    cv::RNG random = seeded();
    const Mat parent = randomImage({8, 5000}, CV_8U, random), samples = parent.colRange(0, 5);
    cvx::CovarianceAccumulator accumulator;
    accumulator.add(upload(parent).colRange(0, 5));
    expectRefused();
    Mat covar, mean;
    accumulator.result(covar, mean);
    EXPECT_TRUE(covariance_test::matches(covar, mean, covariance_test::reference(samples)));
}

TEST_F(Miscompiling, AVendorsKernelGivesWayToAPortableOne) {
    if (!cvx::runtime::requireDevice().traits().hasTensorCores())
        GTEST_SKIP() << "needs NVIDIA's tensor cores";
    miscompile("(c, pixels, band.x, band.y)", "(c, pixels, band.y, band.x)");
    cv::RNG random = seeded();
    EXPECT_TRUE(Trial({131, 97}, CV_32F, {13, 13}, cvx::CONVOLVE_TENSOR, random).passesOnDevice());
    EXPECT_EQ(spoiled, 2);
}

TEST_F(Miscompiling, VerdictsAreKeptWithTheBinary) {
    const std::string folder = cv::tempfile();
    miscompile("return pixel;", "return SRC_DEPTH == CV_16U ? pixel / 2 : pixel;", folder);
    const cvx::runtime::TraitsOverride cpu(
        [](auto& traits) { traits.isCpu = true, traits.ptxArch = 0; });
    const auto filterInNewProcess = [](int type) {
        cvx::runtime::forgetBuiltinKernels();
        cvx::runtime::forgetPrograms();
        cvx::ocl::setProfiling(true);
        UMat result;
        // A new weight, as a filter keeps its kernel.
        static float weight = 0;
        cvx::filter2D(upload(Mat::ones(40, 40, type)), result, CV_32F, Mat(3, 3, CV_32F, ++weight));
        cvx::ocl::setProfiling(false);
        EXPECT_TRUE(support::identical(result, Mat(40, 40, CV_32F, 9 * weight)));
        size_t launches = 0;
        for (const cvx::ocl::KernelTiming& timing : cvx::ocl::takeKernelTimings())
            launches += timing.launches;
        return launches;
    };
    for (const size_t rehearsals : {1, 0}) {
        EXPECT_EQ(filterInNewProcess(CV_8U), rehearsals + 1);
        EXPECT_TRUE(support::ranOnTestDevice());
        EXPECT_EQ(filterInNewProcess(CV_16U), rehearsals);
        expectRefused();
    }
    EXPECT_EQ(spoiled, 2);
    std::filesystem::remove_all(folder);
}

/// Dispatches an operation whose `program` gives `onDevice` for any input, and its CPU path
/// `onCpu`.
void runGiving(const std::shared_ptr<Verdict>& program, const Mat& onDevice, const Mat& onCpu) {
    using namespace cvx::runtime;
    const UMat src = upload(Mat::ones(8, 8, CV_8U));
    Mat dst;
    dispatch(
        true, {dst},
        [&](const DeviceTraits& /*traits*/) {
            deviceInput(src);
            Verdict::admit(program, "mock");
            copyOut(upload(onDevice), dst);
            return "device";
        },
        [&] {
            copyOut(onCpu, dst);
            return "cpu";
        });
}

class Check : public Miscompiling {
protected:
    std::shared_ptr<Verdict> program = std::make_shared<Verdict>("", "");
};

TEST_F(Check, PassesOverResultsThatAreOnlyRoundingError) {
    runGiving(program, Mat(Mat_<float>{3e-6F, 0}), Mat(Mat_<float>{-1e-6F, 2e-6F}));
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_FALSE(program->isKnown());
}

TEST_F(Check, AFilterThatCancelsOnOnePixelStaysInUse) {
    cvx::ocl::setProgramCache({""});
    cvx::runtime::forgetBuiltinKernels();
    cvx::runtime::forgetPrograms();
    Mat weights(5, 5, CV_32F);
    cv::RNG().fill(weights, cv::RNG::UNIFORM, -1, 1);
    weights -= cv::mean(weights)[0];
    for (const int side : {1, 64}) {
        UMat result;
        cvx::filter2D(upload(Mat::ones(side, side, CV_32F)), result, -1, weights);
        EXPECT_TRUE(support::ranOnTestDevice());
        EXPECT_LE(cv::norm(support::download(result), cv::NORM_INF),
                  5e-6 * cv::norm(weights, cv::NORM_L1));
    }
}

TEST_F(Check, LearnsNothingFromZeros) {
    const Mat zeros = Mat::zeros(4, 4, CV_8U);
    runGiving(program, zeros, zeros);
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_FALSE(program->isKnown());
}

TEST_F(Check, AnInfinityHidesNoFault) {
    runGiving(program, Mat(Mat_<float>({3, 1}, {5, INFINITY, NAN})),
              Mat(Mat_<float>({3, 1}, {9, INFINITY, NAN})));
    expectRefused();
}

TEST_F(Check, NoiseThatIsRefusedReachesNoErrorHandler) {
    cvx::ocl::setProgramCache({""});
    cvx::runtime::forgetBuiltinKernels();
    cvx::runtime::forgetPrograms();
    const Mat ones = Mat::ones(8, 8, CV_32S);
    UMat labels = upload(ones);
    int errors = 0;
    void* data = nullptr;
    const cv::ErrorCallback previous =
        cv::redirectError([](int, const char*, const char*, const char*, int,
                             void* count) { return ++*static_cast<int*>(count); },
                          &errors, &data);
    EXPECT_NO_THROW(cvx::removeComponents(labels, 2, labels, 1));
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_EQ(errors, 0);
    EXPECT_THROW(cvx::removeComponents(labels, 1, labels, 1), cv::Exception);
    EXPECT_EQ(errors, 1);
    cv::redirectError(previous, data);
    EXPECT_TRUE(support::identical(labels, ones));
}

/// In this call's noise, floats round one mean the other way than integers do.
TEST_F(Check, AnAdaptiveThresholdOfLargeBlocksStaysInUse) {
    cvx::ocl::setProgramCache({""});
    cvx::runtime::forgetBuiltinKernels();
    cvx::runtime::forgetPrograms();
    const Mat zeros = Mat::zeros(480, 1280, CV_8U);
    UMat mask;
    cvx::adaptiveThreshold(upload(zeros), mask, 255, cv::ADAPTIVE_THRESH_MEAN_C,
                           cv::THRESH_BINARY_INV, 385, 0);
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_TRUE(support::identical(mask, zeros + 255));
}

TEST_F(Check, AnOperationMayCallAnother) {
    const auto inner = std::make_shared<Verdict>("", "");
    const Mat one = Mat::ones(1, 1, CV_32F);
    Mat dst;
    const auto rest = [&] {
        runGiving(inner, one, one);
        cvx::runtime::copyOut(one, dst);
        return "both";
    };
    cvx::runtime::dispatch(
        true, {dst},
        [&](const cvx::runtime::DeviceTraits& /*traits*/) {
            Verdict::admit(program, "mock");
            return rest();
        },
        rest);
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_TRUE(program->isKnown() && inner->isKnown());
}

}  // namespace
