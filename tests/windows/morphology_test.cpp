// Morphology against stock OpenCV on a Mat.
#include "device/selection.hpp"
#include "support/instruction_set.hpp"
#include "trial.hpp"

#include <opencv2/cvx/pool.hpp>

namespace windows {
namespace {

using support::identical;
using testing::HasSubstr;

struct Call {
    int op;
    Mat kernel;
    Point anchor{-1, -1};
    int iterations = 1, border = BORDER_CONSTANT;
    Scalar value = morphologyDefaultBorderValue();
};

/// Stock has neither CV_8S, CV_32S nor BORDER_WRAP, so this adds the border and works in doubles.
Mat stockStep(const Mat& image, const Call& call, bool erodes, int iterations) {
    Point origin;
    const Mat whole = call.border & BORDER_ISOLATED ? image : cvx::cases::parentOf(image, origin);
    Scalar value = call.value;
    const double most = image.depth() == CV_32F ? FLT_MAX : DBL_MAX;
    if (value == morphologyDefaultBorderValue())
        value = Scalar::all(image.depth() < CV_32F ? (erodes ? INT_MAX : INT_MIN)
                                                   : (erodes ? most : -most));
    const Point reach(call.kernel.size() * iterations);
    Mat padded, result;
    copyMakeBorder(whole, padded, reach.y, reach.y, reach.x, reach.x, call.border | BORDER_ISOLATED,
                   value);
    cv::morphologyEx(support::toDoubles(padded), result, erodes ? MORPH_ERODE : MORPH_DILATE,
                     call.kernel, call.anchor, iterations);
    result(Rect(origin + reach, image.size())).convertTo(padded, image.depth());
    return padded.clone();
}

Mat stockResult(const Mat& image, const Call& call) {
    const auto apply = [&](Mat pixels, bool erodes) {
        const bool isRectangle = size_t(countNonZero(call.kernel)) == call.kernel.total();
        for (int i = 0; i < (isRectangle ? 1 : call.iterations); ++i)
            pixels = stockStep(pixels, call, erodes, isRectangle ? call.iterations : 1);
        return pixels;
    };
    const auto minus = [&](const Mat& a, const Mat& b) {
        Mat difference = support::toDoubles(a) - support::toDoubles(b);
        if (image.depth() < CV_32F)
            difference = min(max(difference.reshape(1), INT_MIN), INT_MAX);
        difference.reshape(image.channels()).convertTo(difference, image.depth());
        return difference;
    };
    const bool erodesFirst =
        call.op != MORPH_DILATE && call.op != MORPH_CLOSE && call.op != MORPH_BLACKHAT;
    Mat first = apply(image, erodesFirst);
    if (call.op <= MORPH_DILATE)
        return first;
    if (call.op == MORPH_GRADIENT)
        return minus(apply(image, false), first);
    const Mat second = apply(first, !erodesFirst);
    return call.op == MORPH_TOPHAT     ? minus(image, second)
           : call.op == MORPH_BLACKHAT ? minus(second, image)
                                       : second;
}

Mat resultOf(Input input, const Call& call, bool inPlace = false) {
    Input output(Mat(input.host().size() + Size(3, 1), input.host().type()),
                 {Point(1, 1), input.host().size()});
    const _InputOutputArray dst = inPlace ? input.array() : output.array();
    cvx::morphologyEx(input.array(), dst, call.op, call.kernel, call.anchor, call.iterations,
                      call.border, call.value);
    EXPECT_TRUE(support::ranOnTestDevice());
    return support::download(dst);
}

Mat drawnKernel(RNG& random, Size size, int shape) {
    if (shape <= MORPH_ELLIPSE)
        return getStructuringElement(shape, size);
    Mat kernel(size, CV_8U);
    random.fill(kernel, RNG::UNIFORM, 0, 20);
    kernel = kernel > random.uniform(0, 19);
    kernel.at<uchar>(int(random(size.height)), int(random(size.width))) = 1;
    return kernel;
}

/// Leaves few pixels that differ from the rest, or all large windows would have the same extremes.
void thinOut(RNG& random, Mat image, const Mat& kernel) {
    Mat lots(image.size(), CV_32F);
    random.fill(lots, RNG::UNIFORM, 0, countNonZero(kernel));
    image.setTo(Scalar::all(100), lots > 8);
}

/// Draws all that needs no other kernel.
void checkDrawnCall(RNG& random, Size size, int type, Size element, int shape, int mostIterations) {
    Call call{int(random(MORPH_HITMISS)), drawnKernel(random, element, shape),
              Point(int(random(element.width)), int(random(element.height))),
              sideUpTo(random, mostIterations), drawnBorder(random)};
    if (random(2))
        call.value = Scalar(100, -7, 300, 20.5);
    const Input input = Input::drawn(
        random, size, type, [&](const Mat& parent) { thinOut(random, parent, call.kernel); });
    const Mat expected = stockResult(input.host(), call);
    EXPECT_TRUE(identical(resultOf(input, call, random(2)), expected))
        << size << typeToString(type) << ", shape " << shape << element << ", op " << call.op
        << ", anchor " << call.anchor << ", " << call.iterations << " times, border " << call.border
        << call.value;
}

void checkDrawnCalls(RNG random, int count, const std::vector<int>& depths, int side, int element) {
    for (int i = 0; i < count && !testing::Test::HasFailure(); ++i) {
        const Size size(sideUpTo(random, 4 * side), sideUpTo(random, side));
        const int type = CV_MAKETYPE(depths[i % depths.size()], sideUpTo(random, 4));
        const Size kernel(sideUpTo(random, element), sideUpTo(random, element));
        checkDrawnCall(random, size, type, kernel, int(random(4)), kernel.area() < 100 ? 3 : 1);
    }
}

const std::vector<int> allDepths{CV_8U, CV_8S, CV_16U, CV_16S, CV_32S, CV_32F, CV_64F};

TEST(Morphology, MatchesStockOnRandomCalls) {
    // On a GPU most calls build a program, and on a CPU device each depth does.
    const bool isGpu = support::hasDevice() && !cvx::runtime::requireDevice().traits().isCpu;
    checkDrawnCalls(1, isGpu ? 6 : 300,
                    support::hasDevice() ? std::vector{CV_8U, CV_16S, CV_32F} : allDepths, 60, 40);
}

TEST(Morphology, MatchesStockOnLongRows) {
    if (support::hasDevice() && !cvx::runtime::requireDevice().traits().isCpu)
        GTEST_SKIP() << "only a CPU slides a ring";
    const auto depths = support::hasDevice() ? std::vector{CV_8U, CV_16S, CV_32F} : allDepths;
    RNG random(4);
    for (int i = 0; i < 30 * int(depths.size()) && !HasFailure(); ++i) {
        const support::InstructionSet instructions(i / 7);
        const Size size(64 + sideUpTo(random, 3000), sideUpTo(random, 120));
        const Size kernel(sideUpTo(random, 16), sideUpTo(random, 16));
        checkDrawnCall(random, size, CV_MAKETYPE(depths[i % depths.size()], sideUpTo(random, 4)),
                       kernel, int(random(4)), 1);
    }
    // Several lines in each direction, and several tiles.
    for (const int shape : {MORPH_RECT, MORPH_CROSS})
        checkDrawnCall(random, {900, 260}, CV_32FC2, {131, 57}, shape, 1);
    checkDrawnCall(random, {150, 200}, CV_8UC1, {37, 171}, MORPH_ELLIPSE, 1);
}

TEST(Morphology, MatchesStockInBandsOnTheCpu) {
    if (support::hasDevice())
        GTEST_SKIP() << "only the CPU path joins two passes";
    const int threads = getNumThreads();
    setNumThreads(2);
    RNG random(6);
    for (int border = BORDER_CONSTANT; border <= BORDER_REFLECT_101; ++border) {
        // The last band is a single row.
        const Input input = Input::drawn(random, {512, 1025}, CV_64F);
        const Call call{border % 2 ? MORPH_OPEN : MORPH_BLACKHAT, drawnKernel(random, {3, 7}, 3),
                        Point(1, 6 * (border / 2 % 2)), 1, border};
        EXPECT_TRUE(identical(resultOf(input, call), stockResult(input.host(), call))) << border;
    }
    setNumThreads(threads);
}

TEST(Morphology, DISABLED_MatchesStockInALongSearch) {
    checkDrawnCalls(searchSeed(), 40, allDepths, 200, 150);
}

TEST(Morphology, MatchesStockWithTheKernelsOfAGpu) {
    const auto gpu = asSmallGpu();
    RNG random(2);
    for (int i = 0; i < 8; ++i) {
        checkDrawnCall(random, {150, 37}, CV_8UC(1 + i % 3), {3 + 7 * i, 3}, 1 + i % 3, 2);
        checkDrawnCall(random, {70, 41}, CV_32FC(1 + i % 2), {40 - i, 35 + 3 * i}, 2 + i % 2, 1);
        checkDrawnCall(random, {150, 70}, CV_16SC(1 + i % 2), {32 + 13 * i, 64 - 4 * i}, MORPH_RECT,
                       1);
    }
}

/// Rows of whole vectors under a constant border, for which a GPU has kernels of their own.
void checkAlignedCall(RNG& random, int type, const Mat& kernel, Point anchor, int op) {
    const Size size(16 * random.uniform(1, 30), random.uniform(1, 200));
    Call call{op, kernel, anchor};
    if (random(2))
        call.value = Scalar::all(200);
    const int margin = 16 * int(random(2));
    const Mat parent = cvx::cases::noise(size + Size(2 * margin, margin), type);
    thinOut(random, parent, kernel);
    Input input(parent, {Point(margin, margin / 2), size});
    const Mat expected = stockResult(input.host(), call);
    Input result(Mat(size, type));
    cvx::morphologyEx(input.array(), result.array(), op, kernel, anchor, 1, call.border,
                      call.value);
    EXPECT_TRUE(support::ranOnTestDevice());
    EXPECT_TRUE(identical(result.array(), expected))
        << size << type << kernel.size() << anchor << op;
}

TEST(Morphology, MatchesStockOnAlignedRows) {
    const auto gpu = asSmallGpu();
    RNG random(5);
    for (int i = 0; i < 6; ++i) {
        checkAlignedCall(random, CV_8UC3, getStructuringElement(MORPH_ELLIPSE, {5, 7}), {2, 3},
                         i % 4);
        checkAlignedCall(random, CV_32F, Mat::eye(4, 4, CV_8U), {0, 3}, MORPH_GRADIENT);
        checkAlignedCall(random, CV_8U, Mat::ones(16 + i, 19 + 4 * (i % 4), CV_8U),
                         {1 + 4 * (i % 3), i}, i + 1);
    }
}

TEST(Morphology, DISABLED_MatchesStockOnAlignedRowsInALongSearch) {
    RNG random = searchSeed();
    for (int i = 0; i < 16 && !HasFailure(); ++i) {
        const Size size = i % 2 ? Size(sideUpTo(random, 600), sideUpTo(random, 200))
                                : Size(random.uniform(1, 8), random.uniform(1, 8));
        const int type = i % 2 ? CV_8U : CV_MAKETYPE(int(random(CV_64F)), sideUpTo(random, 4));
        const Mat kernel = drawnKernel(random, size, i % 2 ? 0 : int(random(4)));
        checkAlignedCall(random, type, kernel, {int(random(size.width)), int(random(size.height))},
                         int(random(MORPH_HITMISS)));
    }
}

TEST(Morphology, TakesElementsOfSeveralBlocks) {
    RNG random(3);
    const Call call{MORPH_DILATE, Mat::eye(300, 270, CV_8U)};
    const Input input = Input::drawn(random, {200, 180}, CV_8U);
    EXPECT_TRUE(identical(resultOf(input, call), stockResult(input.host(), call)));
}

TEST(Morphology, HasTheDefaultsOfStock) {
    Input input(cvx::cases::noise({61, 33}, CV_8UC3));
    for (const Mat& kernel : {Mat(), Mat(Mat::zeros(1, 1, CV_8U)), Mat(Mat::ones(2, 4, CV_64F))})
        for (const int iterations : {0, 1, 3})
            for (int op = MORPH_ERODE; op < MORPH_HITMISS; ++op) {
                Mat expected;
                cv::morphologyEx(input.host(), expected, op, kernel, {-1, -1}, iterations);
                EXPECT_TRUE(
                    identical(resultOf(input, {op, kernel, {-1, -1}, iterations}), expected))
                    << op;
            }
    Input line(Mat(Mat_<uchar>({1, 5}, {0, 0, 1, 0, 0})));
    cvx::dilate(line.array(), line.array(), Matx<uchar, 1, 3>(1, 1, 0));
    EXPECT_TRUE(identical(line.array(), Mat(Mat_<uchar>({1, 5}, {0, 0, 1, 1, 0}))));
    cvx::erode(line.array(), line.array(), noArray(), {-1, -1}, INT_MAX);
    EXPECT_EQ(countNonZero(support::download(line.array())), 0);
}

TEST(Morphology, HitsAndMissesAsStockDoes) {
    const Input input(cvx::cases::noise({61, 33}, CV_8U) > 100);
    RNG random(4);
    for (int i = 0; i < 60; ++i) {
        Mat kernel(1 + i % 3, 1 + i % 4, CV_32S);
        random.fill(kernel, RNG::UNIFORM, -1, 2);
        const Call call{MORPH_HITMISS,  kernel,
                        {-1, -1},       1 + i % 7 / 5,
                        int(random(3)), i % 5 ? morphologyDefaultBorderValue() : Scalar()};
        Mat expected;
        cv::morphologyEx(input.host(), expected, call.op, kernel, call.anchor, call.iterations,
                         call.border, call.value);
        EXPECT_TRUE(identical(resultOf(input, call), expected)) << kernel;
    }
}

TEST(Morphology, PassesOverNaNAndKeepsDenormals) {
    const Input input(Mat(Mat_<float>({1, 7}, {1e-40F, NAN, -2, NAN, NAN, -NAN, INFINITY})));
    const auto filtered = [&](int op) {
        return std::vector<float>(
            resultOf(input, {op, Mat::ones(1, 3, CV_8U), {-1, -1}, 1, BORDER_REPLICATE}));
    };
    const auto nan = testing::IsNan();
    EXPECT_THAT(filtered(MORPH_DILATE),
                testing::ElementsAre(1e-40F, 1e-40F, -2, -2, nan, INFINITY, INFINITY));
    EXPECT_THAT(filtered(MORPH_ERODE),
                testing::ElementsAre(1e-40F, -2, -2, -2, nan, INFINITY, INFINITY));
}

TEST(Morphology, RunsInTheTilesOfAPool) {
    const Mat image = cvx::cases::noise({700, 500}, CV_8U),
              disk = getStructuringElement(MORPH_ELLIPSE, {7, 7});
    cvx::ChunkOptions chunks;
    chunks.memoryBudget = 1 << 20;
    Mat result, expected;
    cvx::filterInTiles(
        cvx::ocl::DevicePool(support::hasDevice() ? cvx::ocl::currentDevice().selector
                                                  : "disabled"),
        image, result, {6, 6},
        [&](InputArray tile, OutputArray to) { cvx::morphologyEx(tile, to, MORPH_TOPHAT, disk); },
        -1, chunks);
    cv::morphologyEx(image, expected, MORPH_TOPHAT, disk);
    EXPECT_TRUE(identical(result, expected));
}

TEST(Morphology, RefusesBadArgumentsAndLeavesDstAlone) {
    const Mat image = cvx::cases::noise({9, 8}, CV_32F), square = Mat::ones(3, 3, CV_8U);
    Input input(image.clone());
    const auto errorOf = [&](const Call& call) {
        return support::errorOf([&] { resultOf(input, call, true); });
    };
    EXPECT_THAT(errorOf({MORPH_OPEN, Mat::zeros(3, 3, CV_8U)}),
                HasSubstr("kernel has no pixel set"));
    EXPECT_THAT(errorOf({MORPH_OPEN, Mat::ones(3, 3, CV_8UC2)}), HasSubstr("one channel"));
    EXPECT_THAT(errorOf({MORPH_OPEN, square, {3, 0}}), HasSubstr("anchor (3, 0) is outside"));
    EXPECT_THAT(errorOf({MORPH_OPEN, square, {0, 0}, -1}), HasSubstr("iterations is -1"));
    EXPECT_THAT(errorOf({MORPH_OPEN, square, {0, 0}, 1, BORDER_TRANSPARENT}),
                HasSubstr("borderType"));
    EXPECT_THAT(errorOf({MORPH_HITMISS, square}), HasSubstr("CV_8UC1"));
    EXPECT_THAT(errorOf({8, square}), HasSubstr("op is 8"));
    EXPECT_TRUE(identical(input.array(), image));
}

}  // namespace
}  // namespace windows
