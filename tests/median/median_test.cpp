#include "device/selection.hpp"
#include "median/trial.hpp"
#include "ops/median/job.hpp"
#include "support/instruction_set.hpp"
#include "support/small_gpu.hpp"

#include <opencv2/cvx.hpp>
#include <opencv2/imgproc.hpp>

namespace median_test {
namespace {

using namespace cv;
using support::errorOf;
using support::identical;
using testing::HasSubstr;

constexpr std::array contents{Content::Noise, Content::Ties, Content::Constant, Content::Sorted,
                              Content::Special};

Mat blurred(const Mat& image, int ksize) {
    Mat result;
    if (support::hasDevice())
        cvx::medianBlur(support::upload(image), result, ksize);
    else
        cvx::medianBlur(image, result, ksize);
    EXPECT_TRUE(support::ranOnTestDevice());
    return result;
}

TEST(Median, NetworksTakeAnyContentAndShape) {
    for (const auto& [type, side] : {std::pair(CV_8UC3, 3), {CV_16SC1, 3}, {CV_32FC1, 5}})
        for (const Content content : contents)
            // With narrow vectors, the CPU path leaves a short column to histograms.
            for (const Size size : {Size(300, 77), Size(131, 5), Size(1, 2000), Size(40, 1)})
                EXPECT_TRUE(isExact({size, type, square(side), content}, "network"));
}

TEST(Median, NetworksOfAGpuTakeAnyContentAndShape) {
    const auto gpu = support::asSmallGpu();
    for (const Content content : contents)
        for (const Size size : {Size(300, 77), Size(131, 5), Size(1, 40), Size(40, 1)})
            EXPECT_TRUE(isExact({size, CV_8UC3, square(3), content}, "network"));
}

TEST(Median, NetworksTakeRowsOfSeveralTiles) {
    EXPECT_TRUE(isExact({{1500, 19}, CV_8UC3, square(3)}, "network"));
}

TEST(Median, NetworksTakeNarrowImagesAndEachPartOfTheirLanes) {
    for (const int width : {17, 100, 150, 210, 270})
        EXPECT_TRUE(isExact({{width, 101}, CV_32FC1, square(5), Content::Noise, 40}, "network"));
}

TEST(Median, SmallWindowsOnTheCpuTakeAnyDepthAndBorder) {
    if (support::hasDevice())
        GTEST_SKIP() << "these networks are the CPU path's";
    RNG random(1);
    for (int seed = 0; seed < 300; ++seed) {
        const support::InstructionSet set(seed);
        const int side = 3 + 2 * random(2), length = random.uniform(1, 150);
        const std::array sizes{Size(length, random.uniform(1, 12)), Size(length, 1),
                               Size(1, length)};
        const std::array windows{Size(side, side), Size(side, 1), Size(1, side)};
        ASSERT_TRUE(isExact({sizes[random(3)], int(CV_MAKETYPE(random(7), 1 + random(4))),
                             Mat1b(windows[random(3)], 1), contents[random(5)], 50, int(random(5)),
                             Missing::None, int(random(2)) * 3}))
            << "seed " << seed;
    }
}

TEST(Median, ASignalHasTheMedianOfItsNeighbours) {
    const Mat signal = imageOf({300, 1}, CV_8UC3, Content::Noise);
    for (const Mat& image : {signal, signal.reshape(0, 300)})
        for (const int ksize : {5, 9}) {
            Mat expected;
            cv::medianBlur(image, expected, ksize);
            EXPECT_TRUE(identical(blurred(image, ksize), expected));
        }
}

TEST(Median, HistogramsTakeAnyContentAndShape) {
    for (const int type : {CV_8SC2, CV_16UC1, CV_32FC1})
        for (const Content content : contents)
            for (const Size size : {Size(150, 70), Size(1, 40), Size(40, 1)})
                EXPECT_TRUE(isExact({size, type, square(27), content}, "histograms"));
}

TEST(Median, TallImagesShareTheirSorting) {
    EXPECT_TRUE(isExact({{70, 500}, CV_16UC2, square(61)}, "histograms"));
}

TEST(Median, MatchesStock) {
    const Mat image = imageOf({211, 97}, CV_8UC3, Content::Noise);
    for (const int ksize : {3, 31, 101}) {
        Mat stock;
        cv::medianBlur(image, stock, ksize);
        EXPECT_TRUE(identical(blurred(image, ksize), stock)) << ksize;
    }
}

TEST(Median, WindowsMayBeLargerThanTheImage) {
    const Mat sevens(300, 300, CV_8U, Scalar(7));
    EXPECT_TRUE(identical(blurred(sevens, 401), sevens));
    EXPECT_TRUE(isExact({{40, 30}, CV_8UC1, square(1001)}));
    EXPECT_TRUE(isExact({{40, 30}, CV_16UC1, square(301), Content::Noise, 50, BORDER_REFLECT}));
}

TEST(Median, RowsMayLieBeyondFourGigabytes) {
    if (support::hasDevice())
        GTEST_SKIP() << "a device would have to hold the gaps too";
    // The system supplies only the pages that are touched.
    const Mat parent(50000, 50000, CV_16U), image = imageOf({8, 50000}, CV_16U, Content::Noise);
    image.copyTo(parent.colRange(0, 8));
    EXPECT_TRUE(identical(blurred(parent.colRange(0, 8), 3), blurred(image, 3)));
}

TEST(Median, WorksInPlaceAndIgnoresTheParent) {
    const Mat parent = imageOf({60, 50}, CV_8UC3, Content::Noise);
    const Rect roi(5, 3, 41, 40);
    for (const int ksize : {3, 31}) {
        Mat expected = parent.clone(), host = parent.clone();
        cv::medianBlur(parent(roi).clone(), expected(roi), ksize);
        cvx::medianBlur(host(roi), host(roi), ksize);
        EXPECT_TRUE(identical(host, expected));
        const UMat device = support::upload(parent);
        cvx::medianBlur(device(roi), device(roi), ksize);
        EXPECT_TRUE(support::ranOnTestDevice());
        EXPECT_TRUE(identical(device, expected));
    }
}

TEST(Percentile, TakesTheRankThatScipyDoes) {
    const Mat1b row({1, 5}, {50, 10, 40, 20, 30});
    for (const auto& [percent, value] :
         {std::pair(0., 10), {19.9, 10}, {20., 20}, {79.9, 40}, {100., 50}}) {
        Mat1b result;
        cvx::percentileFilter(row, result, Mat::ones(1, 5, CV_32F), percent);
        EXPECT_EQ(result(2), value) << percent;
    }
}

TEST(Percentile, TakesAFootprintOfAnyDepthThatLooksLikeAScalar) {
    const Mat1b column({4, 1}, {5, 1, 4, 2});
    Mat1b result;
    cvx::percentileFilter(column, result, Mat1d(1, 1, 0.5), 50);
    EXPECT_TRUE(identical(result, column));
    cvx::percentileFilter(column, result, Mat1d({4, 1}, {0, 0, 0, -1}), 50);
    EXPECT_TRUE(identical(result, Mat1b({4, 1}, {1, 4, 2, 2})));
}

TEST(Percentile, TakesAnyFootprintAndBorder) {
    const Mat1b uneven({2, 4}, {1, 0, 0, 9, 0, 1, 1, 1});
    EXPECT_TRUE(isExact({{45, 37}, CV_64FC1, uneven, Content::Special, 70, BORDER_CONSTANT}));
    EXPECT_TRUE(
        isExact({{45, 37}, CV_8UC(5), uneven, Content::Noise, 0, BORDER_WRAP, Missing::None, 3}));
    for (int border = BORDER_CONSTANT; border <= BORDER_REFLECT_101; ++border)
        for (const int flags : {0, int(BORDER_ISOLATED)})
            EXPECT_TRUE(isExact({{70, 21},
                                 CV_8UC2,
                                 disk(29),
                                 Content::Noise,
                                 25. * border,
                                 border | flags,
                                 Missing::None,
                                 3}));
}

TEST(Percentile, LeavesMissingPixelsOut) {
    for (const Missing missing : {Missing::NaN, Missing::Masked})
        for (const int border : {BORDER_CONSTANT, BORDER_REFLECT}) {
            EXPECT_TRUE(
                isExact({{70, 41}, CV_32FC2, disk(5), Content::Special, 50, border, missing, 2}));
            EXPECT_TRUE(
                isExact({{70, 41}, CV_32FC1, disk(13), Content::Noise, 100, border, missing}));
        }
    EXPECT_TRUE(isExact(
        {{70, 41}, CV_8SC1, square(7), Content::Special, 90, BORDER_WRAP, Missing::Masked}));
}

TEST(Percentile, FindsTheHighestPixelsInAShortLastBin) {
    // Small groups sort so few pixels at once that a tile may end within a bin.
    const auto gpu = support::asSmallGpu();
    EXPECT_TRUE(isExact({{64, 15}, CV_32SC3, square(31), Content::Noise, 100}, "histograms"));
}

TEST(Percentile, CountsMorePresentPixelsThanABinCanHold) {
    // The tile is so small that 16 of its bins have fewer than 256 pixels, but the window has more.
    EXPECT_TRUE(
        isExact({{40, 2}, CV_32FC1, disk(21), Content::Noise, 50, BORDER_REFLECT, Missing::NaN},
                "histograms"));
}

TEST(Percentile, SortsOnlyWhatLargeRectanglesCanGive) {
    if (support::hasDevice())
        GTEST_SKIP() << "only the CPU path bounds the results";
    size_t turn = 0;
    for (const Content content : contents)
        for (const double percent : {0., 7., 50., 100.})
            for (const Size window : {Size(33, 31), Size(64, 47), Size(301, 3)}) {
                const support::InstructionSet set(turn++);
                const int type =
                    std::array{CV_16SC1, CV_32FC1, CV_16UC2, CV_32SC1, CV_32FC2}[turn % 5];
                EXPECT_TRUE(
                    isExact({{90, 70}, type, Mat1b(window, 1), content, percent, int(turn / 5 % 5)},
                            "histograms"));
            }
}

TEST(Percentile, IsExactInEveryInstructionSet) {
    if (support::hasDevice())
        GTEST_SKIP() << "a device builds a program for each trial; see DISABLED_IsExactOnADevice";
    for (int seed = 0; seed < 300; ++seed) {
        const support::InstructionSet set(seed);
        ASSERT_TRUE(isExact(drawTrial(seed, seed % 20 ? 50 : 700, 40))) << "seed " << seed;
    }
}

class Drawn : public testing::TestWithParam<int> {};

// Minutes on most devices: run it with --gtest_also_run_disabled_tests.
TEST_P(Drawn, DISABLED_IsExactOnADevice) {
    EXPECT_TRUE(isExact(drawTrial(GetParam(), 1200, GetParam() % 4 ? 70 : 400)));
}

INSTANTIATE_TEST_SUITE_P(Percentile, Drawn, testing::Range(0, 160));

TEST(Median, GivesTheSameInShortLaunches) {
    if (!support::hasDevice())
        GTEST_SKIP() << "the CPU path has no launches";
    cvx::runtime::DeviceTraits device = cvx::runtime::requireDevice().traits();
    device.launchBudget = 1e5;
    device.maxGroupSize = 64;
    for (const auto& [type, side] : {std::pair(CV_8UC3, 3), {CV_8UC3, 31}, {CV_16UC2, 61}}) {
        const Mat image = imageOf({70, 500}, type, Content::Noise);
        const cvx::median::Window window(Size(side, side), 50, false);
        const UMat result(image.size(), type);
        cvx::median::filterOnDevice(
            {window,
             {support::upload(image), {-side / 2, -side / 2}, BORDER_REPLICATE},
             {},
             {},
             result},
            device);
        EXPECT_TRUE(identical(result, blurred(image, side))) << side;
    }
}

TEST(Median, RunsOverAPool) {
    const cvx::ocl::DevicePool pool(support::hasDevice() ? cvx::ocl::currentDevice().selector
                                                         : "disabled");
    const Mat image = imageOf({700, 500}, CV_8UC1, Content::Noise);
    cvx::ChunkOptions chunks;
    chunks.memoryBudget = 1 << 20;
    Mat result, stock;
    const auto median = [](InputArray tile, OutputArray part) { cvx::medianBlur(tile, part, 31); };
    ASSERT_TRUE(cvx::filterInTiles(pool, image, result, {15, 15}, median, -1, chunks));
    cv::medianBlur(image, stock, 31);
    EXPECT_TRUE(identical(result, stock));
}

TEST(Median, RefusesBadArgumentsAndLeavesDstAlone) {
    const Mat image = imageOf({9, 8}, CV_16U, Content::Noise), before(2, 3, CV_8U, Scalar(5));
    const UMat src = support::upload(image);
    Mat dst = before.clone();
    for (const int ksize : {4, 0, -3, 4097, INT_MAX})
        EXPECT_THAT(errorOf([&] { cvx::medianBlur(src, dst, ksize); }), HasSubstr("ksize"));
    EXPECT_THAT(errorOf([&] { cvx::medianBlur(Mat(), dst, 3); }), HasSubstr("src"));
    EXPECT_THAT(errorOf([&] { cvx::medianBlur(Mat(3, 3, CV_16F), dst, 3); }), HasSubstr("src"));
    for (const Mat& footprint : {Mat(), Mat(3, 3, CV_32F, Scalar(0)), Mat(3, 3, CV_8UC3, Scalar(1)),
                                 Mat(1, 5000, CV_8U, Scalar(1))})
        EXPECT_THAT(errorOf([&] { cvx::percentileFilter(src, dst, footprint, 50); }),
                    HasSubstr("footprint"));
    for (const double percent : {-0.1, 100.1, double(NAN)})
        EXPECT_THAT(errorOf([&] { cvx::percentileFilter(src, dst, square(3), percent); }),
                    HasSubstr("percent is"));
    EXPECT_THAT(
        errorOf([&] { cvx::percentileFilter(src, dst, square(3), 50, BORDER_TRANSPARENT); }),
        HasSubstr("borderType"));
    EXPECT_THAT(errorOf([&] {
                    cvx::percentileFilter(src, dst, square(3), 50, BORDER_WRAP, true, square(3));
                }),
                HasSubstr("mask"));
    EXPECT_TRUE(identical(dst, before));
    Mat1f floats;
    EXPECT_THAT(errorOf([&] { cvx::medianBlur(src, floats, 3); }), HasSubstr("dst"));
}

}  // namespace
}  // namespace median_test
