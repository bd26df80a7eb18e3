// Box filters and local moments against plain sums in doubles.
#include "device/selection.hpp"
#include "support/instruction_set.hpp"
#include "trial.hpp"

namespace windows {
namespace {

using cvx::cases::Expected;
using cvx::cases::noise;
using cvx::cases::Reference;
using cvx::cases::Value;
using support::download;
using testing::HasSubstr;

/// The pixels of one channel in the window of each output.
class Windows {
public:
    Windows(const Mat& image, Size window, Point anchor, int border) : window_(window) {
        Point origin;
        const Mat whole = border & BORDER_ISOLATED ? image : cvx::cases::parentOf(image, origin);
        Mat padded;
        copyMakeBorder(whole, padded, anchor.y, window.height, anchor.x, window.width,
                       border | BORDER_ISOLATED);
        split(support::toDoubles(padded(Rect(origin, image.size() + window))), planes_);
    }

    Mat operator()(int x, int y, int channel) const {
        return planes_[channel](Rect({x, y}, window_));
    }

private:
    Size window_;
    std::vector<Mat> planes_;
};

/// Checks a sample of the elements, which is smaller for large windows.
double errorOf(InputArray result, int type, Size window, const Expected::Element& exact) {
    return Reference({{result.size(), type, 30.0 * window.area() + 1e4, exact}})
        .errorOf(download(result), 0);
}

void checkBox(Input input, int ddepth, Size window, Point anchor, bool normalize, int border) {
    const Mat& image = input.host();
    const int type = CV_MAKETYPE(ddepth, image.channels()), divisor = normalize ? window.area() : 1;
    Input result(Mat(image.size() + Size(2, 1), type), {Point(1, 1), image.size()});
    cvx::boxFilter(input.array(), result.array(), ddepth, window, anchor, normalize, border);
    EXPECT_TRUE(support::ranOnTestDevice());
    const Windows windows(image, window, anchor, border);
    const bool isExact =
        image.depth() < CV_32F && ddepth != CV_32F && (divisor & (divisor - 1)) == 0;
    const double error = errorOf(result.array(), type, window, [&](int x, int y, int channel) {
        const Mat pixels = windows(x, y, channel);
        return Value(sum(pixels)[0] / divisor, norm(pixels, NORM_INF) * window.area() / divisor);
    });
    EXPECT_LE(error, isExact ? 0 : cvx::cases::boundFor(ddepth))
        << image.size() << typeToString(image.type()) << " to " << ddepth << window << anchor
        << normalize << border;
}

void checkMoments(std::vector<Input> inputs, int ddepth, Size window, int border) {
    const Mat& image = inputs[0].host();
    const int type = CV_MAKETYPE(ddepth, image.channels());
    SCOPED_TRACE(testing::Message()
                 << image.size() << typeToString(image.type()) << window << border);
    std::vector<Input> results;
    results.reserve(3);
    for (int i = 0; i < 3; ++i)
        results.emplace_back(Mat(image.size() + Size(i, 0), type), Rect(Point(i, 0), image.size()));
    if (inputs.size() == 1)
        cvx::localVariance(inputs[0].array(), results[2].array(), results[0].array(), window,
                           ddepth, border);
    else
        cvx::localCovariance(inputs[0].array(), inputs[1].array(), results[2].array(),
                             results[0].array(), results[1].array(), window, ddepth, border);
    EXPECT_TRUE(support::ranOnTestDevice());
    std::vector<Windows> windows;
    for (size_t i = 0; i < inputs.size(); ++i) {
        windows.emplace_back(inputs[i].host(), window, window / 2, border);
        const auto exact = [&](int x, int y, int channel) {
            const Mat pixels = windows[i](x, y, channel);
            return Value(mean(pixels)[0], norm(pixels, NORM_INF));
        };
        EXPECT_LE(errorOf(results[i].array(), type, window, exact), cvx::cases::boundFor(ddepth));
    }
    const auto exact = [&](int x, int y, int channel) {
        const auto centred = [](const Mat& pixels) {
            const Mat shifted = pixels - pixels.at<double>(0, 0);
            return Mat(shifted - mean(shifted));
        };
        const Mat a = centred(windows.front()(x, y, channel)),
                  b = centred(windows.back()(x, y, channel));
        return Value(a.dot(b) / window.area(), norm(a) * norm(b) / window.area());
    };
    EXPECT_LE(errorOf(results[2].array(), type, window, exact), 1e-4);
}

void checkDrawnBox(RNG& random, Size size, int type, int ddepth, Size window) {
    const Point anchor(int(random(window.width)), int(random(window.height)));
    checkBox(Input::drawn(random, size, type), ddepth, window, anchor, random(2),
             drawnBorder(random));
}

void checkDrawnMoments(RNG& random, int images, Size size, int type, int ddepth, Size window) {
    std::vector inputs{Input::drawn(random, size, type)};
    if (images == 2) {
        Point origin;
        Mat other;
        flip(cvx::cases::parentOf(inputs[0].host(), origin), other, -1);
        inputs.emplace_back(other, Rect(origin, size));
    }
    checkMoments(inputs, ddepth, window, drawnBorder(random));
}

void checkDrawnCalls(RNG random, int count, int side, int longest) {
    for (int i = 0; i < count && !testing::Test::HasFailure(); ++i) {
        const Size size(sideUpTo(random, 4 * side), sideUpTo(random, side));
        const Size window(sideUpTo(random, longest), sideUpTo(random, longest));
        const int type = CV_MAKETYPE(int(random(CV_64F + 1)), sideUpTo(random, 5));
        if (i % 2 == 0)
            checkDrawnBox(random, size, type, int(random(CV_64F + 1)), window);
        else
            checkDrawnMoments(random, 1 + int(random(2)), size, type, CV_32F + int(random(4)) / 3,
                              window);
    }
}

TEST(Smoothing, MatchesPlainSumsOnRandomCalls) {
    if (support::hasDevice())
        GTEST_SKIP() << "each call would build a program";
    checkDrawnCalls(1, 200, 150, 100);
}

TEST(Smoothing, DISABLED_MatchesPlainSumsInALongSearch) {
    checkDrawnCalls(searchSeed(), 24, 300, 700);
}

TEST(Smoothing, MatchesPlainSumsInEachFormOfKernel) {
    const auto gpu = asSmallGpu();
    RNG random(2);
    for (int i = 0; i < 8; ++i) {
        checkDrawnBox(random, {90, 37}, CV_8UC(1 + i % 3), CV_8U, {16 + 2 * i, 4 + i % 4});
        checkDrawnBox(random, {130, 41}, CV_32FC(1 + i % 2), CV_32F,
                      {32 + 11 * i, 128 + 5 * i * i});
        checkDrawnMoments(random, 2, {70, 20}, CV_8UC(1 + i % 2), CV_32F,
                          {16 + 9 * i, 16 + 11 * i});
    }
}

TEST(Smoothing, MatchesPlainSumsAsAConvolution) {
    const Input input(noise({50, 40}, CV_32F));
    checkBox(input, CV_32F, {3, 3}, {0, 2}, true, BORDER_REFLECT);
    checkBox(input, CV_32F, {9, 4}, {7, 1}, false, BORDER_CONSTANT);
}

TEST(Smoothing, SumsIntegersExactly) {
    const Input input(noise({70, 20}, CV_16S));
    checkBox(input, CV_32S, {2048, 1}, {5, 0}, false, BORDER_REPLICATE);
    checkBox(input, CV_32S, {2048, 1}, {5, 0}, true, BORDER_WRAP);
}

TEST(Smoothing, KeepsRunningSumsOfIntegersInEachInstructionSet) {
    if (support::hasDevice())
        GTEST_SKIP() << "only the CPU path keeps running sums";
    RNG random(4);
    for (int i = 0; i < 40; ++i) {
        const support::InstructionSet instructions(i / 4);
        const Size size(sideUpTo(random, 2500), sideUpTo(random, 150));
        checkDrawnBox(random, size, CV_MAKETYPE(i % 4, sideUpTo(random, 17)),
                      i % 3 ? i % 4 : CV_32F, {5 + sideUpTo(random, 60), 4 + sideUpTo(random, 60)});
    }
}

TEST(Smoothing, SumsFloatsInEachInstructionSetAndWithEachBorder) {
    if (support::hasDevice() && !cvx::runtime::requireDevice().traits().isCpu)
        GTEST_SKIP() << "each call would build a program";
    RNG random(6);
    for (int i = 0; i < 40; ++i) {
        const support::InstructionSet instructions(i / 4);
        const int depth = !support::hasDevice() && i % 4 == 3 ? CV_64F : i % 4 ? CV_32F : CV_8U;
        const Size size(sideUpTo(random, 5000), sideUpTo(random, 150));
        const Size window = i % 2 ? Size(25 + sideUpTo(random, 200), sideUpTo(random, 40))
                                  : Size(sideUpTo(random, 20), 25 + sideUpTo(random, 700));
        checkDrawnBox(random, size, CV_MAKETYPE(depth, sideUpTo(random, 5)), depth, window);
    }
    // The border repeats columns that no window of the tile holds.
    const Mat image = noise({4500, 9}, CV_32F);
    checkBox(Input(image), CV_32F, {31, 3}, {20, 1}, true, BORDER_WRAP);
    checkBox({image, {4497, 0, 3, 9}}, CV_32F, {31, 3}, {0, 1}, true, BORDER_REFLECT);
}

TEST(Smoothing, KeepsANaNOrAHugePixelToItsOwnWindows) {
    const auto gpu = asSmallGpu();
    for (const float value : {NAN, INFINITY, 1e20F, -FLT_MAX}) {
        Mat image(301, 101, CV_32F, Scalar(1));
        image(Rect(50, 150, 2, 2)) = value;
        Input input(image);
        cvx::blur(input.array(), input.array(), {33, 135});
        const Mat result = download(input.array());
        EXPECT_EQ(countNonZero(abs(result - 1) < 1e-5), 301 * 101 - 34 * 136) << value;
        EXPECT_EQ(checkRange(result), std::isfinite(value));
    }
}

TEST(Smoothing, VarianceIsAccurateWhateverTheMean) {
    Mat image(40, 90, CV_32F);
    randn(image, 40000, 5);
    image(Rect(30, 0, 25, 25)) = 123456.7;
    image.at<float>(5, 70) = 1e15F;
    checkMoments({Input(image)}, CV_32F, {17, 17}, BORDER_DEFAULT);
}

TEST(Smoothing, GaussianHasTheWindowAndWeightsOfStock) {
    Input input(noise({50, 40}, CV_32F)), result(Mat(40, 50, CV_32F));
    for (const auto& [window, sigmaX, sigmaY] : {std::tuple(Size(3, 3), 0.0, 0.0),
                                                 {{1, 1}, 2.0, 0.0},
                                                 {{}, 0.3, 0.0},
                                                 {{3, 0}, 0.0, 0.25}}) {
        Mat expected;
        cv::GaussianBlur(input.host(), expected, window, sigmaX, sigmaY);
        cvx::GaussianBlur(input.array(), result.array(), window, sigmaX, sigmaY);
        EXPECT_TRUE(support::ranOnTestDevice());
        EXPECT_LE(norm(download(result.array()), expected, NORM_INF), 5e-6 * 255);
    }
}

TEST(Smoothing, GaussianOfBytesIsThePlainSumRounded) {
    if (support::hasDevice())
        GTEST_SKIP() << "only the CPU path has code for bytes";
    RNG random(5);
    for (int i = 0; i < 60; ++i) {
        const support::InstructionSet instructions(i / 2);
        const Size size(sideUpTo(random, 3000), sideUpTo(random, 70));
        Input input = Input::drawn(random, size, CV_8UC(sideUpTo(random, 5)));
        // Without a sigma, up to 7 weights are integers over a power of two.
        const bool isExact = i % 2;
        const int longest = isExact ? 7 : 23, border = drawnBorder(random);
        const Size window(sideUpTo(random, longest) | 1, sideUpTo(random, longest) | 1);
        const double sigma = isExact ? 0 : random.uniform(0.2, 6.0);
        const Mat weights =
            getGaussianKernel(window.height, sigma) * getGaussianKernel(window.width, sigma).t();
        const Windows windows(input.host(), window, window / 2, border);
        cvx::GaussianBlur(input.host(), input.host(), window, sigma, 0, border);
        const auto exact = [&](int x, int y, int channel) {
            return Value(windows(x, y, channel).dot(weights), 255);
        };
        EXPECT_LE(errorOf(input.host(), input.host().type(), window, exact), isExact ? 0 : 5e-6)
            << size << window << sigma << ' ' << border;
    }
}

TEST(Smoothing, GaussianMatchesStockInOnePass) {
    const auto gpu = asSmallGpu();
    RNG random(3);
    for (const int border : {BORDER_CONSTANT, BORDER_REFLECT, BORDER_REPLICATE}) {
        Input input = Input::drawn(random, {150, 70}, CV_16UC(1 + border));
        Mat result, expected;
        Point origin;
        const Mat parent = support::toDoubles(cvx::cases::parentOf(input.host(), origin));
        cv::GaussianBlur(parent, expected, {31, 9}, 4, 2, border);
        cvx::GaussianBlur(input.array(), result, {31, 9}, 4, 2, border);
        EXPECT_TRUE(support::ranOnTestDevice());
        EXPECT_LE(norm(support::toDoubles(result), expected(Rect(origin, result.size())), NORM_INF),
                  0.5 + 5e-6 * 65535);
    }
}

TEST(Smoothing, RefusesBadArgumentsAndLeavesDstAlone) {
    const Mat image = noise({9, 8}, CV_32F);
    Input input(image.clone());
    const _InputOutputArray a = input.array();
    using support::errorOf;
    EXPECT_THAT(errorOf([&] { cvx::blur(a, a, {0, 3}); }), HasSubstr("ksize is 0 x 3"));
    EXPECT_THAT(errorOf([&] { cvx::blur(a, a, {3, 40000}); }), HasSubstr("1 to 32767"));
    EXPECT_THAT(errorOf([&] { cvx::blur(a, a, {7, 7}, {7, 0}); }), HasSubstr("anchor (7, 0)"));
    EXPECT_THAT(errorOf([&] { cvx::GaussianBlur(a, a, {4, 3}, 1); }), HasSubstr("odd"));
    EXPECT_THAT(errorOf([&] { cvx::GaussianBlur(a, a, {-3, -3}, 0); }), HasSubstr("odd"));
    EXPECT_THAT(errorOf([&] { cvx::GaussianBlur(a, a, {}, 1e30); }), HasSubstr("sigma of 1e+30"));
    EXPECT_THAT(errorOf([&] { cvx::GaussianBlur(a, a, {}, NAN); }), HasSubstr("finite"));
    EXPECT_THAT(errorOf([&] {
                    cvx::localVariance(a, a, a, {3, 3});
                }),
                HasSubstr("variance and mean are one array"));
    EXPECT_THAT(errorOf([&] {
                    cvx::localVariance(a, a, noArray(), {3, 3}, CV_8U);
                }),
                HasSubstr("ddepth is 0"));
    EXPECT_THAT(errorOf([&] {
                    cvx::localCovariance(a, image.t(), a, noArray(), noArray(), {3, 3});
                }),
                HasSubstr("one size and type"));
    EXPECT_TRUE(support::identical(a, image));
}

}  // namespace
}  // namespace windows
