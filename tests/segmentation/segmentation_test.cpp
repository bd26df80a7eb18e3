#include "cases/masks.hpp"
#include "support/instruction_set.hpp"
#include "support/small_gpu.hpp"
#include "support/support.hpp"

#include <opencv2/imgproc.hpp>

#include <gmock/gmock.h>

namespace {

using namespace support;
namespace cases = cvx::cases;
using cv::Mat;
using cv::Mat_;
using cv::Size;
using cv::UMat;
using testing::HasSubstr;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// Single rows and columns, whole words and tiles, and several of each with a remainder.
const Size sizes[] = {{1, 1}, {300, 1}, {1, 150}, {2, 2}, {64, 64}, {33, 5}, {531, 135}};

/// Runs a job of a case on the program's device, and compares it with the case's plain reference.
void expectCase(const char* name, const cases::Spec& spec) {
    static size_t turn = 0;
    const InstructionSet instructions(turn++);
    const cases::Job job = cases::named(name).job(spec);
    SCOPED_TRACE(name + (", " + job.description));
    cases::Arguments arguments(job, true);
    job.call(arguments);
    EXPECT_TRUE(ranOnTestDevice());
    EXPECT_LE(cases::Reference(job.reference()).errorOf(arguments.results()), job.bound);
}

/// With options that are drawn from `seed`, and for an odd one, a ROI.
cases::Spec drawn(cases::Spec spec, int seed) {
    spec.isDrawn = true;
    spec.random = cv::RNG(0x9e3779b97f4a7c15 * (seed + 1));
    spec.margin = seed % 2;
    return spec;
}

void expectOnAllMasks(const char* name, int variant = 0) {
    int seed = 0;
    for (const auto& [pattern, draw] : cases::masks)
        for (const Size& size : sizes) {
            SCOPED_TRACE(pattern);
            expectCase(name, drawn({size, CV_8U, {}, -1, variant, draw}, seed++));
        }
}

Mat maskOfDensity(Size size, double density) {
    return cases::noise(size, CV_32F) < 255 * density;
}

/// Equal values, with NaN equal to NaN.
testing::AssertionResult holds(cv::InputArray array, const std::vector<double>& expected) {
    const Mat_<double> actual = toDoubles(download(array)).reshape(1, 1);
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    if (std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(), same))
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << actual;
}

TEST(Components, MatchStockOnAllMasks) {
    expectOnAllMasks("components/stats");
}

TEST(Components, MatchStockWithTheKernelsOfAGpu) {
    const auto gpu = asSmallGpu();
    expectOnAllMasks("components/label");
    expectCase("components/remove", drawn({{531, 135}, CV_8U}, 1));
    expectCase("components/measure", drawn({{531, 135}, CV_8UC2}, 1));
}

TEST(Components, MatchStockAtEveryDensityAndInEachOrder) {
    for (const double density : {0.0, 0.1, 0.41, 0.6, 0.9})
        for (const int connectivity : {4, 8})
            for (const int order : {cv::CCL_DEFAULT, cv::CCL_SAUF}) {
                const Mat mask = maskOfDensity({1101, 531}, density);
                const int type = density > 0.2 && order == cv::CCL_SAUF ? CV_16U : CV_32S;
                Mat expected;
                UMat labels;
                const int count =
                    cv::connectedComponents(mask, expected, connectivity, CV_32S, order);
                expected.convertTo(expected, type);
                EXPECT_EQ(cvx::connectedComponents(upload(mask), labels, connectivity, type, order),
                          count);
                EXPECT_TRUE(ranOnTestDevice());
                EXPECT_TRUE(identical(labels, expected)) << density << ' ' << connectivity;
            }
}

TEST(Components, TakeFloatsAndLeaveOutWhatIsNotNeeded) {
    const Mat_<float> mask({1, 7}, {-0.f, NAN, 0.25f, 0, -1, 0, 0});
    UMat centroids;
    EXPECT_EQ(
        cvx::connectedComponentsWithStats(upload(mask), cv::noArray(), cv::noArray(), centroids),
        3);
    EXPECT_TRUE(holds(centroids, {3.5, 0, 1.5, 0, 4, 0}));
}

TEST(Components, RefuseTooManyForShortLabels) {
    Mat dots = cv::repeat(Mat_<uchar>({2, 2}, {1, 0, 0, 0}), 256, 256);
    const Mat before(dots.size(), CV_16U, cv::Scalar(7));
    UMat labels = upload(before), stats;
    EXPECT_THAT(errorOf([&] {
                    cvx::connectedComponentsWithStats(upload(dots), labels, stats, cv::noArray(), 8,
                                                      CV_16U);
                }),
                HasSubstr("ltype"));
    EXPECT_TRUE(identical(labels, before));
    EXPECT_TRUE(stats.empty());
    dots.at<uchar>(0, 0) = 0;
    EXPECT_EQ(cvx::connectedComponents(upload(dots), labels, 8, CV_16U), 65536);
    EXPECT_EQ(download(labels).at<ushort>(510, 510), 65535);
}

TEST(Holes, MatchFloodingOnAllMasks) {
    expectOnAllMasks("components/fillHoles");
    expectCase("components/fillHoles", {{500, 1100}, CV_8U, {}, -1, 0, cases::drawNoise});
}

TEST(Removal, MatchesStocksStatisticsOnAllMasks) {
    expectOnAllMasks("components/remove");
    expectCase("components/remove", drawn({{2100, 40}, CV_8U}, 1));
}

TEST(Removal, RenumbersShortLabelsInPlace) {
    UMat labels = upload(Mat_<ushort>({1, 8}, {5, 5, 1, 0, 3, 3, 5, 0}));
    EXPECT_EQ(cvx::removeComponents(labels, 7, labels, 2), 3);
    EXPECT_TRUE(identical(labels, Mat_<ushort>({1, 8}, {2, 2, 0, 0, 1, 1, 2, 0})));
}

TEST(Labels, OutOfRangeAreRefused) {
    for (const int wrong : {3, -1, INT_MAX}) {
        const UMat labels = upload(Mat_<int>({2, 2}, {0, 1, wrong, 2}));
        const UMat image = upload(Mat::ones(2, 2, CV_32F));
        UMat output = labels.clone();
        const auto named = HasSubstr(cv::format("labels holds %d", wrong));
        EXPECT_THAT(errorOf([&] { cvx::removeComponents(labels, 3, output, 1); }), named);
        EXPECT_THAT(errorOf([&] { cvx::measureComponents(labels, 3, image, output); }), named);
        EXPECT_TRUE(identical(output, labels));
    }
}

TEST(Measurements, MeetTheBoundOfCovariance) {
    int seed = 0;
    for (const int type : {CV_8UC1, CV_8UC4, CV_16SC2, CV_32SC2, CV_32FC1, CV_32FC3, CV_64FC2})
        for (const Size& size : {Size(1, 40), Size(150, 99), Size(301, 70)})
            expectCase("components/measure", drawn({size, type}, seed++));
    const std::function<void(Mat&)> contents[] = {
        [](Mat& image) { image.convertTo(image, -1, 1e-6, -1e9); },
        [](Mat& image) { image.convertTo(image, -1, 1e140, -1e142); },
        [](Mat& image) { cv::exp(image / 3 - cv::Scalar::all(40), image); },
        [](Mat& image) { image = cv::Scalar::all(0.1); }};
    for (const auto& content : contents)
        expectCase("components/measure", {{150, 99}, CV_64FC2, {}, -1, 0, content});
}

TEST(Measurements, OfIntegersNeedNeitherExtremesNorCovariances) {
    const UMat labels = upload(Mat_<int>({1, 5}, {0, 0, 2, 2, 0}));
    const UMat image = upload(Mat_<short>({1, 10}, {-9, 1, 3, 2, 7, -8, 8, -8, 0, 3}).reshape(2));
    UMat sums, means;
    cvx::measureComponents(labels, 3, image, cv::noArray(), sums, cv::noArray(), cv::noArray(),
                           means);
    EXPECT_TRUE(holds(sums, {-6, 6, 0, 0, 15, -16}));
    EXPECT_TRUE(holds(means, {-2, 2, notANumber, notANumber, 7.5, -8}));
}

TEST(Measurements, KeepWhatIsNotFiniteToItsLabelAndChannel) {
    const UMat labels = upload(Mat_<int>({1, 6}, {0, 0, 1, 1, 3, 3}));
    const UMat image =
        upload(Mat_<float>({1, 12}, {1, NAN, 3, 5, -INFINITY, 2, 0, 2, 1, 2, 2, 4}).reshape(2));
    UMat areas, sums, minima, maxima, means, covars;
    cvx::measureComponents(labels, 4, image, areas, sums, minima, maxima, means, covars, 0);
    constexpr double x = notANumber;
    EXPECT_TRUE(holds(areas, {2, 2, 0, 2}));
    EXPECT_TRUE(holds(sums, {4, x, -infinity, 4, 0, 0, 3, 6}));
    EXPECT_TRUE(holds(minima, {1, x, -infinity, 2, x, x, 1, 2}));
    EXPECT_TRUE(holds(maxima, {3, x, 0, 2, x, x, 2, 4}));
    EXPECT_TRUE(holds(means, {2, x, -infinity, 2, x, x, 1.5, 3}));
    EXPECT_TRUE(holds(covars, {1, x, x, x, x, x, x, 0, x, x, x, x, 0.25, 0.5, 0.5, 1}));
}

TEST(Distances, AndPositionsAreExactOnAllMasks) {
    for (const int metric : {cv::DIST_L2, cv::DIST_L1, cv::DIST_C}) {
        expectOnAllMasks("distance/nearestZeros", metric);
        for (const double density : {0.99, 0.999, 0.9997}) {
            const auto draw = [=](Mat& mask) { maskOfDensity(mask.size(), density).copyTo(mask); };
            expectCase("distance/transform", {{290, 140}, CV_8U, {}, -1, metric, draw});
        }
    }
}

TEST(Distances, LabelAsStockNumbersTheZeros) {
    for (int seed = 0; seed < 6; ++seed)
        expectCase(
            "distance/labels",
            drawn({{281, 37}, CV_8U, {}, -1, cv::DIST_L2, cases::masks[seed % 3].second}, seed));
    UMat distances, labels;
    cvx::distanceTransform(upload(Mat::ones(1, 2, CV_8U)), distances, labels, cv::DIST_L2, 5);
    EXPECT_TRUE(holds(labels, {0, 0}));
}

TEST(Distances, AreRightWhereStocksAreNot) {
    UMat distances;
    cvx::distanceTransform(upload(Mat::zeros(2, 5000, CV_8U)), distances, cv::DIST_L2, 0);
    EXPECT_TRUE(identical(distances, Mat::zeros(2, 5000, CV_32F)));

    Mat mask = Mat::ones(3, 20000, CV_8U);
    cvx::distanceTransform(upload(mask), distances, cv::DIST_L1, 3, CV_8U);
    EXPECT_TRUE(identical(distances, mask * 255));
    mask.col(19999) = 0;
    cvx::distanceTransform(upload(mask), distances, cv::DIST_L1, 3);
    EXPECT_EQ(download(distances).at<float>(1, 0), 19999);
    cvx::distanceTransform(upload(mask), distances, cv::DIST_L1, 3, CV_8U);
    EXPECT_TRUE(holds(distances.row(2).colRange(19743, 19746), {255, 255, 254}));
}

TEST(Distances, AreRoundedOnceAtAnyLength) {
    for (const Size& size : {Size(9000, 70), Size(50000, 9), Size(9, 50000)}) {
        Mat mask = Mat::ones(size, CV_8U);
        mask.at<uchar>(0, 0) = 0;
        Mat_<float> expected(size);
        expected.forEach([](float& distance, const int* at) {
            distance = float(std::sqrt(double(at[0]) * at[0] + double(at[1]) * at[1]));
        });
        UMat distances;
        cvx::distanceTransform(upload(mask), distances, cv::DIST_L2, 0);
        EXPECT_TRUE(ranOnTestDevice());
        EXPECT_TRUE(identical(distances, expected)) << size;
    }
}

TEST(Threshold, MatchesItsDefinitionInEachDepth) {
    const bool hasDoubles = !hasDevice() || cvx::ocl::currentDevice().fp64;
    for (int seed = 0; seed < 28; ++seed)
        if (const int depth = seed % 7; depth != CV_64F || hasDoubles)
            expectCase("threshold/fixed", drawn({{45, 7}, CV_MAKETYPE(depth, seed % 3 + 1)}, seed));
}

TEST(Threshold, MatchesStockBeyondTheRangeAndForNan) {
    cv::ipp::setUseIPP(false);  // IPP's THRESH_TOZERO keeps a NaN, against the definition.
    const Mat bytes = cases::noise({64, 9}, CV_8U), floats = cases::noise({64, 9}, CV_32F);
    for (int type = 0; type < 5; ++type)
        for (const double level : {-7.0, -0.5, 0.0, 99.9, 255.0, 1e6}) {
            Mat image = type % 2 ? floats.clone() : bytes, expected;
            if (type % 2)
                image.at<float>(3, 3) = NAN;
            for (const Mat& src : {image, bytes}) {
                UMat dst = upload(src);
                EXPECT_EQ(cvx::threshold(dst, dst, level, 300.5, type),
                          cv::threshold(src, expected, level, 300.5, type));
                EXPECT_TRUE(identical(dst, expected)) << type << ' ' << level;
            }
        }
}

TEST(Threshold, TakesMatsThatAreTheSameOrOverlap) {
    for (const int type : {CV_8UC1, CV_16SC3, CV_64FC1})
        for (const int shift : {0, 1}) {
            const Mat parent = cases::noise({203, 5}, type);
            const Mat src = parent.colRange(1, 201);
            Mat dst = parent.colRange(1 + shift, 201 + shift), expected;
            cv::threshold(src, expected, 100, 50, cv::THRESH_BINARY_INV);
            cvx::threshold(src, dst, 100, 50, cv::THRESH_BINARY_INV);
            EXPECT_TRUE(identical(parent.colRange(1 + shift, 201 + shift), expected));
        }
}

TEST(Threshold, ChoosesStocksLevelAmongScatteredShorts) {
    for (int width = 2; width < 400; width += 7) {
        const Mat image = cases::noise({width, 1 + width % 5}, CV_16U);
        Mat dst;
        EXPECT_EQ(cvx::threshold(image, dst, 0, 1, cv::THRESH_OTSU),
                  cv::threshold(image, dst, 0, 1, cv::THRESH_OTSU));
    }
}

TEST(Threshold, ChoosesStocksLevelEvenAmongTies) {
    cv::RNG random(1);
    for (int trial = 0; trial < 90; ++trial) {
        const int depth = trial % 9 == 0 ? CV_16U : CV_8U;
        const int method = depth == CV_8U && trial % 2 ? cv::THRESH_TRIANGLE : cv::THRESH_OTSU;
        // Few values leave gaps in the histogram, and a single one leaves nothing to split.
        Mat values(random.uniform(1, 60), random.uniform(1, 300), CV_32F), image, expected;
        random.fill(values, cv::RNG::NORMAL, 0, trial % 7 * (trial % 4 + 0.5));
        values.convertTo(values, CV_32S);
        values.convertTo(image, depth, random.uniform(1, 30), random.uniform(0, 256));
        UMat dst;
        EXPECT_EQ(cvx::threshold(upload(image), dst, 0, 255, method),
                  cv::threshold(image, expected, 0, 255, method));
        EXPECT_TRUE(ranOnTestDevice());
        EXPECT_TRUE(identical(dst, expected));
    }
    expectCase("threshold/automatic", {{1500, 1000}, CV_16U});
}

TEST(AdaptiveThreshold, MatchesStock) {
    const Mat image = cases::noise({150, 99}, CV_8U)(cv::Rect(3, 2, 141, 90));
    const std::pair<int, int> blocks[] = {{cv::ADAPTIVE_THRESH_MEAN_C, 3},
                                          {cv::ADAPTIVE_THRESH_MEAN_C, 301},
                                          {cv::ADAPTIVE_THRESH_MEAN_C, 51},
                                          {cv::ADAPTIVE_THRESH_GAUSSIAN_C, 5}};
    for (const auto& [method, side] : blocks)
        for (const int type : {cv::THRESH_BINARY, cv::THRESH_BINARY_INV})
            for (const double margin : {-3.5, 0.0, 2.25}) {
                Mat expected;
                UMat dst = upload(image);
                cv::adaptiveThreshold(image, expected, 99.6, method, type, side, margin);
                cvx::adaptiveThreshold(dst, dst, 99.6, method, type, side, margin);
                EXPECT_TRUE(ranOnTestDevice());
                EXPECT_TRUE(identical(dst, expected)) << side << ' ' << type << ' ' << margin;
            }
}

TEST(AdaptiveThreshold, DoesNotRoundForFloats) {
    UMat dst;
    cvx::adaptiveThreshold(upload(Mat_<float>({1, 5}, {0, 0, 0.3f, 0, 0})), dst, 255,
                           cv::ADAPTIVE_THRESH_MEAN_C, cv::THRESH_BINARY, 3, 0.05);
    EXPECT_TRUE(identical(dst, Mat_<uchar>({1, 5}, {255, 0, 255, 0, 255})));
}

TEST(Percentiles, MatchSorting) {
    int seed = 0;
    for (const int type : {CV_8SC1, CV_16UC1, CV_16UC3, CV_32SC1, CV_32FC1, CV_32FC2, CV_64FC1})
        for (const Size& size : {Size(9, 1), Size(64, 50), Size(401, 333)})
            expectCase("threshold/percentiles", drawn({size, type}, seed++));
}

TEST(Percentiles, PassOverNanAndKeepInfinities) {
    const Mat_<float> pixels({1, 10}, {NAN, NAN, -INFINITY, -NAN, -2, NAN, 4, NAN, -NAN, NAN});
    UMat values;
    cvx::percentiles(upload(pixels.reshape(2)), {0, 25, 50, 75, 100}, values);
    constexpr double x = notANumber;
    EXPECT_TRUE(holds(values, {-infinity, x, -infinity, x, -2, x, 1, x, 4, x}));
}

TEST(Percentiles, AtAWholeRankIgnoreAnInfiniteNeighbour) {
    // 10 * 0.1 is whole only once it is rounded.
    Mat_<float> pixels(1, 11, INFINITY);
    pixels(0) = 1, pixels(1) = 2;
    UMat values;
    cvx::percentiles(upload(pixels), {10}, values);
    EXPECT_TRUE(holds(values, {2}));
}

TEST(Segmentation, NamesBadArgumentsAndLeavesTheOutput) {
    const Mat zeros = Mat::zeros(4, 5, CV_8U);
    const UMat grey = upload(zeros), colour = upload(Mat::zeros(4, 5, CV_8UC3));
    const UMat labels = upload(Mat::zeros(4, 5, CV_32S));
    UMat dst = upload(zeros + 1);
    const std::pair<const char*, std::function<void()>> calls[] = {
        {"mask is 0", [&] { cvx::percentiles(upload(Mat::zeros(4, 5, CV_16U)), {50}, dst, grey); }},
        {"percents", [&] { cvx::percentiles(grey, {notANumber}, dst); }},
        {"type", [&] { cvx::threshold(grey, dst, 0, 1, cv::THRESH_OTSU | cv::THRESH_TRIANGLE); }},
        {"CV_8UC1", [&] { cvx::threshold(colour, dst, 0, 1, cv::THRESH_OTSU); }},
        {"thresh", [&] { cvx::threshold(grey, dst, notANumber, 1, 0); }},
        {"blockSize", [&] { cvx::adaptiveThreshold(grey, dst, 1, 0, 0, 4, 0); }},
        {"channels", [&] { cvx::connectedComponents(colour, dst); }},
        {"empty", [&] { cvx::fillHoles(UMat(), dst); }},
        {"connectivity", [&] { cvx::fillHoles(grey, dst, 6); }},
        {"2^31", [&] { cvx::fillHoles(Mat(50000, 50000, CV_8U, zeros.data), dst); }},
        {"labels is", [&] { cvx::removeComponents(grey, 1, dst, 1); }},
        {"minArea", [&] { cvx::removeComponents(labels, 1, dst, 5, 4); }},
        {"count", [&] { cvx::measureComponents(labels, 0, grey, dst); }},
        {"image is", [&] { cvx::measureComponents(labels, 1, grey.row(0), dst); }},
        {"distanceType", [&] { cvx::distanceTransform(grey, dst, cv::DIST_HUBER, 3); }},
        {"2^23", [&] { cvx::nearestZeros(Mat(1, 1 << 24, CV_8U, zeros.data), dst); }}};
    for (const auto& [name, call] : calls)
        EXPECT_THAT(errorOf(call), HasSubstr(name));
    EXPECT_TRUE(identical(dst, zeros + 1));
}

}  // namespace
