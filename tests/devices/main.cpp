// test_devices [--from=SELECTOR --to=SELECTOR] [GoogleTest's options]
#include "harness.hpp"

#include <cstdio>
#include <cstdlib>

namespace {

std::string program, fromSelector, toSelector;

std::string quoted(const std::string& word) {
    std::string text = "'";
    for (const char c : word)
        text += c == '\'' ? "'\\''" : std::string(1, c);
    return text + "' ";
}

std::string canonical(const std::string& selector) {
    return harness::onNewThread([&] { return cvx::ocl::selectDevice(selector).selector; });
}

}  // namespace

namespace harness {

std::string from() {
    static const std::string selector = canonical(fromSelector);
    return selector;
}

std::string to() {
    static const std::string selector = canonical(toSelector);
    return selector;
}

Environment::value_type machine(const std::string& name) {
    return {"OCL_ICD_VENDORS", MACHINES "/" + name};
}

Outcome run(const Environment& environment, const std::vector<std::string>& command) {
    std::string line = "env -u OPENCV_OPENCL_DEVICE -u OPENCV_OPENCL_RUNTIME -u OCL_ICD_FILENAMES "
                       "-u POCL_DEVICES -u CUDA_VISIBLE_DEVICES ";
    for (const auto& [name, value] : environment)
        line += name + '=' + quoted(value);
    for (const std::string& word : command)
        line += quoted(word);
    Outcome outcome;
    FILE* pipe = popen((line + "2>&1").c_str(), "r");
    for (int c = 0; (c = std::fgetc(pipe)) != EOF;)
        outcome.output += char(c);
    outcome.status = pclose(pipe);
    return outcome;
}

bool inFreshProcess(const Environment& environment) {
    if (std::getenv("CVX_TEST_IS_FRESH"))
        return true;
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    Environment marked = environment;
    marked["CVX_TEST_IS_FRESH"] = "1";
    const Outcome outcome = run(
        marked, {program, cv::format("--gtest_filter=%s.%s", test.test_suite_name(), test.name())});
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_THAT(outcome.output, testing::HasSubstr("[  PASSED  ] 1 test."));
    return false;
}

cv::Mat randomImage(int type, int seed, cv::Size size) {
    cv::Mat image(size, type);
    cv::RNG(seed).fill(image, cv::RNG::UNIFORM, 0, 100);
    return image;
}

std::vector<Operation> cvxOperations() {
    using cv::InputArray, cv::OutputArray;
    const cvx::Operation<InputArray, OutputArray> twice(
        "twice",
        [](const cv::UMat& in, cv::UMat& out) { cvx::ocl::Elementwise("x", "2 * x").run(out, in); },
        [](const cv::Mat& in, cv::Mat& out) { in.convertTo(out, -1, 2); });
    // These live on, and so meet each device with what they prepared for the one before.
    static const cv::Mat weights = randomImage(CV_32FC1, 4, {3, 3});
    static const cvx::Convolver byFft = [] {
        cvx::ConvolveOptions options;
        options.algorithm = cvx::CONVOLVE_FFT;
        return cvx::Convolver(weights, options);
    }();
    static const cvx::MahalanobisMetric metric(cv::Mat::zeros(1, 16, CV_64F),
                                               cv::Mat::eye(16, 16, CV_64F));
    return {
        {"a custom operation", twice},
        {"covariance", [](InputArray in, OutputArray out) { cvx::covariance(in, out); }},
        {"calcCovarMatrix",
         [](InputArray in, OutputArray out) {
             cv::UMat mean;
             cvx::calcCovarMatrix(in, out, mean, cv::COVAR_NORMAL | cv::COVAR_ROWS);
         }},
        {"MahalanobisMetric", [](InputArray in, OutputArray out) { metric.distances(in, out); }},
        {"filter2D", [](InputArray in, OutputArray out) { cvx::filter2D(in, out, -1, weights); }},
        {"convolve", [](InputArray in, OutputArray out) { cvx::convolve(in, out, -1, weights); }},
        {"Convolver", [](InputArray in, OutputArray out) { byFft.apply(in, out); }},
    };
}

}  // namespace harness

int main(int argc, char** argv) try {
    testing::InitGoogleMock(&argc, argv);
    setenv("RC_PARAMS", "seed=1 max_success=25 noshrink=1", 0);
    setenv("CVX_TUNING_DIR", "disabled", 0);
    const cv::CommandLineParser options(argc, argv, "{from | :ALL:0 | }{to | :ALL:1 | }");
    program = argv[0];
    fromSelector = options.get<std::string>("from");
    toSelector = options.get<std::string>("to");
    return RUN_ALL_TESTS();
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
