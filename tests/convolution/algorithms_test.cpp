// Seeded properties of each algorithm, on both paths, against a plain sum.
#include "convolution/trial.hpp"
#include "device/device.hpp"
#include "device/selection.hpp"

#include <opencv2/imgproc.hpp>

#include <hwy/targets.h>

namespace {

using cvx::CONVOLVE_AUTO;
using cvx::CONVOLVE_DIRECT;
using cvx::CONVOLVE_FFT;
using cvx::CONVOLVE_SEPARABLE;
using cvx::CONVOLVE_TENSOR;
using cvx::runtime::DeviceTraits;
using cvx::runtime::TraitsOverride;

Trial anyTrial(cv::RNG& random, int algorithm) {
    const auto depth = [&] {
        const int drawn = random(4) == 0 ? CV_8U : random.uniform(0, CV_64F + 1);
        return algorithm == CONVOLVE_TENSOR && (drawn == CV_32S || drawn == CV_64F) ? CV_32F
                                                                                    : drawn;
    };
    const auto size = [&](int most) {
        const int width = random.uniform(1, random(4) ? most : 4);
        return cv::Size(width, random.uniform(1, random(4) ? most : 4));
    };
    const int srcDepth = depth(), channels = random.uniform(1, 7);
    cv::Size image = size(80);
    image.width = int(cv::alignSize(image.width, 1 << random(5)));
    Trial trial(image, CV_MAKETYPE(srcDepth, channels), size(random(4) ? 10 : 40), algorithm,
                random);
    trial.options.ddepth = depth();
    trial.vary(random);
    if (random(4) == 0) {
        trial.kernel = cv::abs(trial.kernel);
        trial.mask = randomImage(trial.roi.size(), CV_8U, random) > random(255);
    }
    return trial;
}

TEST(HostAlgorithms, MatchThePlainSumWithEveryInstructionSet) {
    cv::RNG random = seeded();
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        SCOPED_TRACE(hwy::TargetName(target));
        hwy::SetSupportedTargetsForTest(target);
        for (int i = 0; i < 100; ++i)
            EXPECT_TRUE(anyTrial(random, i % 5).passesOnHost());
    }
    hwy::SetSupportedTargetsForTest(0);
}

TEST(HostAlgorithms, JoinTilesAndThreads) {
    cv::RNG random = seeded();
    for (const int algorithm : {CONVOLVE_DIRECT, CONVOLVE_SEPARABLE, CONVOLVE_FFT})
        for (const auto& [size, kernel] : {std::pair<cv::Size, cv::Size>{{701, 433}, {4, 7}},
                                           {{2500, 9}, {2, 70}},
                                           {{3, 900}, {3, 300}}}) {
            Trial trial(size, CV_32FC3, kernel, algorithm, random);
            trial.vary(random);
            EXPECT_TRUE(trial.passesOnHost());
        }
}

TEST(HostAlgorithms, StackThePiecesOfAStrip) {
    cv::RNG random = seeded();
    for (const int algorithm : {CONVOLVE_AUTO, CONVOLVE_DIRECT, CONVOLVE_FFT})
        for (const auto& [size, kernel] : {std::pair<cv::Size, cv::Size>{{3001, 1}, {301, 1}},
                                           {{1000, 3}, {110, 2}},
                                           {{1, 3001}, {1, 90}},
                                           {{4, 700}, {3, 5}}}) {
            Trial trial(size, algorithm == CONVOLVE_FFT ? CV_32FC2 : CV_8UC1, kernel, algorithm,
                        random);
            trial.vary(random);
            EXPECT_TRUE(trial.passesOnHost());
        }
}

/// Leaves one pixel in 20 on the left, none in the middle, and all on the right.
void cutHoles(Trial& trial, cv::RNG& random) {
    trial.kernel = cv::abs(trial.kernel);
    trial.mask = randomImage(trial.roi.size(), CV_8U, random) < 13;
    trial.mask.colRange(trial.mask.cols / 4, trial.mask.cols) = 0;
    trial.mask.colRange(trial.mask.cols * 2 / 3, trial.mask.cols) = 1;
}

TEST(HostAlgorithms, JoinBlocksAroundMissingPixels) {
    cv::RNG random = seeded();
    for (const int algorithm : {CONVOLVE_DIRECT, CONVOLVE_SEPARABLE, CONVOLVE_FFT})
        for (const int type : {CV_32FC3, CV_64FC1}) {
            Trial trial({1500, 50}, type, {9, 6}, algorithm, random);
            trial.vary(random);
            cutHoles(trial, random);
            EXPECT_TRUE(trial.passesOnHost());
        }
}

TEST(HostAlgorithms, MeetTheBoundWithThousandsOfEqualTapsAroundMissingPixels) {
    cv::RNG random = seeded();
    for (const auto& [algorithm, type, side] : {std::tuple(CONVOLVE_DIRECT, CV_32FC1, 64),
                                                {CONVOLVE_SEPARABLE, CV_32FC1, 95},
                                                {CONVOLVE_FFT, CV_32FC1, 95},
                                                {CONVOLVE_FFT, CV_64FC1, 95}}) {
        Trial trial({400, 4}, type, {side, side}, algorithm, random);
        trial.parent = 255.1;
        trial.kernel = 0.1;
        trial.options.borderType = cv::BORDER_REPLICATE;
        cutHoles(trial, random);
        EXPECT_TRUE(trial.passesOnHost());
    }
}

TEST(HostAlgorithms, MeetTheBoundWithFaintPixelsUnderAKernelsTails) {
    cv::RNG random = seeded();
    for (const int algorithm : {CONVOLVE_DIRECT, CONVOLVE_SEPARABLE, CONVOLVE_FFT}) {
        Trial trial({60, 20}, CV_32FC1, {9, 9}, algorithm, random);
        const cv::Mat bell = cv::getGaussianKernel(9, 0.9);
        trial.kernel = bell * bell.t();
        // Their products with the least weights are denormal floats.
        trial.parent *= 1e-35;
        cutHoles(trial, random);
        EXPECT_TRUE(trial.passesOnHost());
    }
}

/// A kernel that borders would fold several times, with one sign in half of the trials.
Trial trialOfALongKernel(int type, cv::Size image, cv::RNG& random) {
    Trial trial(image, type, {29, 22}, CONVOLVE_AUTO, random);
    trial.kernel = random(2) ? cv::abs(trial.kernel) : trial.kernel;
    trial.vary(random);
    return trial;
}

TEST(HostAlgorithms, FoldKernelsLongerThanTheImage) {
    cv::RNG random = seeded();
    for (int i = 0; i < 200; ++i) {
        const int cols = random.uniform(1, 18), rows = random.uniform(1, 14);
        Trial trial = trialOfALongKernel(i % 2 ? CV_32FC1 : CV_8UC2, {cols, rows}, random);
        if (i % 5 == 0)
            cutHoles(trial, random);
        EXPECT_TRUE(trial.passesOnHost());
    }
}

TEST(DeviceAlgorithms, KeepTheDigitsOfWeightsThatCancelAroundMissingPixels) {
    const cv::Mat image = cv::Mat_<float>({1, 3}, {3, 3, NAN});
    cvx::ConvolveOptions options;
    options.skipMissing = options.correlate = true;
    cv::UMat result;
    // What is left of the kernel is 1e-6 of it, and the result is still the value times its sum.
    cvx::convolve(support::upload(image), result, cv::Matx13d(0.7, -0.699999, 1), options);
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_NEAR(support::download(result).at<float>(0, 1), 3 * 1.000001, 5e-6 * 2.4 * 3);
}

TEST(DeviceAlgorithms, FoldKernelsLongerThanTheImage) {
    cv::RNG random = seeded();
    EXPECT_TRUE(trialOfALongKernel(CV_8UC2, {5, 4}, random).passesOnDevice());
}

enum class Hardware { own, gpu, smallGpu };

/// What one set of compiled kernels serves.
struct Variant {
    const char* name;
    Hardware hardware;
    int algorithm, type, ddepth;
    cv::Size image, kernel;
    bool keepsAlignment = false, hasHoles = false;
};

void PrintTo(const Variant& variant, std::ostream* stream) {
    *stream << variant.name;
}

TraitsOverride pretend(Hardware hardware) {
    return TraitsOverride([hardware](DeviceTraits& traits) {
        traits.isCpu &= hardware == Hardware::own;
        if (hardware == Hardware::smallGpu) {
            traits.maxGroupSize = 64;
            traits.localMemory = 16 << 10;
            traits.maxAllocation = 24 << 10;
            traits.fp64 = traits.denormals = false;
            traits.ptxArch = 0;
        }
    });
}

// Each trial compiles kernels of its own, so this is short; other seeds make a longer search.
TEST(DeviceAlgorithms, MatchThePlainSumForAnyTypes) {
    const TraitsOverride traits = pretend(Hardware::gpu);
    cv::RNG random = seeded();
    for (const int algorithm : {CONVOLVE_AUTO, CONVOLVE_AUTO, CONVOLVE_DIRECT, CONVOLVE_SEPARABLE,
                                CONVOLVE_TENSOR, CONVOLVE_FFT})
        EXPECT_TRUE(anyTrial(random, algorithm).passesOnDevice());
}

TEST(DeviceAlgorithms, SumTheDarkTiesOfBytes) {
    const TraitsOverride traits = pretend(Hardware::gpu);
    cv::RNG random = seeded();
    Trial trial({50, 30}, CV_8UC3, {9, 9}, CONVOLVE_FFT, random);
    // One weight takes all the noise, and a pixel of 1 gives a result that is almost a tie.
    trial.kernel = 0;
    trial.kernel.at<double>(4, 4) = 1.1;
    trial.parent.colRange(20, 50) = cv::Scalar::all(1);
    for (const double beyondTie : {-1.2e-4, 1.2e-4}) {
        trial.options.delta = 0.4 + beyondTie;
        EXPECT_TRUE(trial.passesOnDevice());
    }
}

class DeviceVariant : public testing::TestWithParam<Variant> {};

TEST_P(DeviceVariant, MatchesThePlainSum) {
    const Variant& variant = GetParam();
    const TraitsOverride traits = pretend(variant.hardware);
    cv::RNG random = seeded();
    // An emulator is thousands of times slower.
    const int trials = cvx::ocl::currentDevice().platform == "Oclgrind" ? 1 : 6;
    for (int i = 0; i < trials; ++i) {
        Trial trial(variant.image, variant.type, variant.kernel, variant.algorithm, random);
        trial.options.ddepth = variant.ddepth;
        trial.vary(random, variant.keepsAlignment);
        // About one window in three gets a NaN, and then an infinity.
        const int specials = i < 2 && trial.parent.depth() >= CV_32F
                                 ? 1 + variant.image.area() / variant.kernel.area() / 3
                                 : 0;
        for (int special = 0; special < specials; ++special)
            trial.setRandomPixel(i == 0 ? NAN : INFINITY, random);
        if (variant.hasHoles)
            cutHoles(trial, random);
        ASSERT_TRUE(trial.passesOnDevice());
    }
}

// Most images are large enough for a tile that touches no border.
const Variant variants[] = {
    {"registersBytes", Hardware::gpu, CONVOLVE_DIRECT, CV_8UC3, CV_8U, {112, 45}, {3, 3}, true},
    {"registersFloats",
     Hardware::smallGpu,
     CONVOLVE_DIRECT,
     CV_32FC1,
     CV_16S,
     {160, 37},
     {4, 5},
     true},
    {"registersUnaligned",
     Hardware::gpu,
     CONVOLVE_DIRECT,
     CV_16UC1,
     CV_32F,
     {71, 30},
     {9, 8},
     true},
    {"registersOddBytes", Hardware::gpu, CONVOLVE_DIRECT, CV_8UC3, CV_16S, {43, 21}, {4, 3}, true},
    {"tilesOwn", Hardware::own, CONVOLVE_DIRECT, CV_32FC2, CV_32F, {300, 160}, {6, 19}},
    {"tilesAroundHoles",
     Hardware::own,
     CONVOLVE_DIRECT,
     CV_32FC1,
     CV_8U,
     {40, 21},
     {3, 4},
     true,
     true},
    {"tilesDoubles", Hardware::gpu, CONVOLVE_DIRECT, CV_32SC1, CV_64F, {150, 145}, {11, 12}},
    {"tilesInBlocks", Hardware::smallGpu, CONVOLVE_DIRECT, CV_32FC1, CV_8S, {37, 20}, {45, 53}},
    {"separable", Hardware::gpu, CONVOLVE_SEPARABLE, CV_32FC1, CV_32F, {300, 150}, {35, 18}},
    {"tensorFloats", Hardware::gpu, CONVOLVE_TENSOR, CV_32FC1, CV_32F, {150, 140}, {19, 5}},
    {"tensorWidest", Hardware::gpu, CONVOLVE_TENSOR, CV_32FC1, CV_8U, {120, 20}, {49, 2}},
    {"tensorBytes", Hardware::smallGpu, CONVOLVE_TENSOR, CV_8UC(5), CV_16U, {140, 80}, {8, 11}},
    {"fftInBatches", Hardware::smallGpu, CONVOLVE_FFT, CV_32FC2, CV_32F, {100, 150}, {7, 10}, true},
    {"fftLongRows", Hardware::gpu, CONVOLVE_FFT, CV_32FC1, CV_32F, {600, 8}, {300, 2}, true},
    {"fftOwn", Hardware::own, CONVOLVE_FFT, CV_16SC1, CV_64F, {40, 70}, {12, 30}, true},
    {"fftBytes", Hardware::gpu, CONVOLVE_FFT, CV_8UC3, CV_8U, {50, 30}, {9, 9}, true},
    {"fftLongColumns", Hardware::gpu, CONVOLVE_FFT, CV_64FC1, CV_64F, {9, 300}, {3, 280}, true},
    {"fftAroundHoles",
     Hardware::gpu,
     CONVOLVE_FFT,
     CV_32FC2,
     CV_32F,
     {130, 37},
     {11, 13},
     true,
     true},
};
INSTANTIATE_TEST_SUITE_P(, DeviceVariant, testing::ValuesIn(variants),
                         testing::PrintToStringParamName());

/// Trials of one shape, which share their compiled kernels.
class EachAlgorithm : public testing::TestWithParam<int> {
protected:
    Trial makeTrial(int type = CV_32FC1) { return {{61, 47}, type, {13, 13}, GetParam(), random}; }

    static void expectPasses(const Trial& trial) {
        EXPECT_TRUE(trial.passesOnHost());
        EXPECT_TRUE(trial.passesOnDevice());
    }

    cv::RNG random = seeded();
};

TEST_P(EachAlgorithm, KeepsSpecialPixelsToTheirWindows) {
    for (const float special : {NAN, INFINITY, -INFINITY, 1e20F, -FLT_MAX / 4}) {
        Trial trial = makeTrial();
        trial.parent.at<float>(20, 30) = trial.parent.at<float>(46, 0) = special;
        trial.parent({50, 3, 6, 4}) = -special;
        expectPasses(trial);
    }
}

TEST_P(EachAlgorithm, MeetsTheBoundAtAnyScale) {
    for (const auto& [pixels, weights] :
         {std::pair(1e-30, 1e10), {1e17, 1e-15}, {1e17, 1e12}, {0.0, 1.0}, {1.0, 0.0}}) {
        Trial trial = makeTrial();
        trial.parent *= pixels;
        trial.kernel *= weights;
        expectPasses(trial);
    }
}

TEST_P(EachAlgorithm, MeetsTheBoundWhenRoundingErrorsLineUp) {
    Trial trial = makeTrial();
    trial.parent = 255.1;
    trial.kernel = 1.0 / 169;
    expectPasses(trial);
    // Each product alone is too small to change the sum of those before it.
    trial.parent = 1;
    trial.kernel = 5e-8;
    trial.kernel.row(12) = 1;
    expectPasses(trial);
}

TEST_P(EachAlgorithm, RenormalisesAroundMissingPixels) {
    Trial trial = makeTrial(CV_32FC2);
    trial.roi = {1, 2, 59, 44};
    cv::Mat_<double> bell(13, 1);
    for (int i = 0; i < bell.rows; ++i)
        bell(i) = std::exp(-0.4 * (i - 5.5) * (i - 5.5));
    trial.kernel = bell * bell.t();
    trial.options.skipMissing = true;
    // Inside the hole, outputs rest on the kernel's tails alone, and then on nothing.
    trial.parent({20, 15, 20, 17}) = cv::Scalar(NAN, 7);
    trial.parent.at<cv::Vec2f>(3, 3)[1] = INFINITY;
    for (const int border : {cv::BORDER_CONSTANT, cv::BORDER_WRAP}) {
        trial.options.borderType = border;
        expectPasses(trial);
        trial.mask = randomImage(trial.roi.size(), CV_8U, random) > 100;
    }
}

TEST_P(EachAlgorithm, CompilesNothingForNewWeights) {
    const auto variantsOfACall = [&] {
        cvx::ocl::setProfiling(true);
        EXPECT_TRUE(makeTrial().passesOnDevice());
        cvx::ocl::setProfiling(false);
        std::vector<std::string> built;
        for (const cvx::ocl::KernelTiming& timing : cvx::ocl::takeKernelTimings())
            built.push_back(timing.name + timing.variant);
        return built;
    };
    const std::vector<std::string> first = variantsOfACall();
    EXPECT_EQ(first.empty(), !support::hasDevice());
    EXPECT_EQ(variantsOfACall(), first);
}

TEST_P(EachAlgorithm, AppliesABank) {
    std::vector<Trial> trials(3, makeTrial());
    trials[0].parent.at<float>(7, 9) = NAN;
    std::vector<cv::Mat> kernels;
    kernels.reserve(trials.size());
    for (Trial& trial : trials)
        kernels.push_back(trial.kernel = makeTrial().kernel);
    const cvx::Convolver bank(kernels, trials[0].options);
    std::vector<cv::Mat> onHost;
    std::vector<cv::UMat> onDevice;
    bank.applyBank(trials[0].parent, onHost);
    bank.applyBank(support::upload(trials[0].parent), onDevice);
    EXPECT_TRUE(support::ranOnTestDevice());
    for (size_t i = 0; i < trials.size(); ++i) {
        EXPECT_TRUE(trials[i].accepts(onHost.at(i)));
        EXPECT_TRUE(trials[i].accepts(onDevice.at(i)));
    }
}

INSTANTIATE_TEST_SUITE_P(, EachAlgorithm, testing::ValuesIn(allAlgorithms));

TEST(DirectAlgorithm, MeetsTheBoundWithThousandsOfEqualTaps) {
    cv::RNG random = seeded();
    for (const cv::Size kernel : {cv::Size(31, 31), cv::Size(200, 127)}) {
        Trial trial({9, 5}, CV_32FC1, kernel, CONVOLVE_DIRECT, random);
        trial.parent = 255.1;
        trial.kernel = 0.1;
        EXPECT_TRUE(trial.passesOnHost());
        EXPECT_TRUE(trial.passesOnDevice());
    }
}

TEST(DirectAlgorithm, SlidesFewTapsDownLongRowsOnACpuDevice) {
    if (!support::hasDevice() || !cvx::runtime::requireDevice().traits().isCpu)
        GTEST_SKIP() << "needs a device that is a CPU";
    cv::RNG random = seeded();
    for (const auto& [algorithm, kernel] : {std::pair<int, cv::Size>{CONVOLVE_DIRECT, {1, 1}},
                                            {CONVOLVE_DIRECT, {7, 5}},
                                            {CONVOLVE_SEPARABLE, {2, 9}},
                                            {CONVOLVE_SEPARABLE, {23, 41}}}) {
        Trial trial({1500, 70}, CV_32FC3, kernel, algorithm, random);
        trial.vary(random);
        EXPECT_TRUE(trial.passesOnDevice());
    }
}

TEST(DirectAlgorithm, GivesTheSameBitsInShortLaunches) {
    cv::RNG random = seeded();
    EXPECT_TRUE(
        Trial({161, 147}, CV_32FC2, {13, 13}, CONVOLVE_DIRECT, random).passesInShortLaunches());
}

TEST(HostAlgorithms, MeetTheBoundWithTheMostTapsThatFloatsSum) {
    cv::RNG random = seeded();
    for (int i = 0; i < 60; ++i) {
        const cv::Size kernels[] = {{64, 64}, {163, 25}, {4096, 1}, {1, 4096}};
        Trial trial({3, 2}, CV_32FC1, kernels[i % 4], CONVOLVE_DIRECT, random);
        trial.parent = random.uniform(1.0, 256.0);
        trial.kernel = random.uniform(0.01, 1.0);
        trial.options.borderType = cv::BORDER_REPLICATE;
        EXPECT_TRUE(trial.passesOnHost());
    }
}

TEST(SmallDevice, LeavesWhatItCannotServeToTheCpuPath) {
    const TraitsOverride traits = pretend(Hardware::smallGpu);
    cv::RNG random = seeded();
    for (const auto& [trial, reason] :
         {std::pair(Trial({9, 9}, CV_64FC1, {3, 3}, CONVOLVE_DIRECT, random), "double precision"),
          {Trial({9, 9}, CV_32FC1, {1500, 2}, CONVOLVE_FFT, random), "too small for the fft"}}) {
        cv::UMat image = support::upload(trial.parent);
        cvx::convolve(image, image, trial.kernel, trial.options);
        EXPECT_FALSE(cvx::lastExecution().openCL);
        EXPECT_THAT(cvx::lastExecution().reason,
                    testing::HasSubstr(support::hasDevice() ? reason : "no OpenCL"));
        EXPECT_TRUE(trial.accepts(image));
    }
}

}  // namespace
