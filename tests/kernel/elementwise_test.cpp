// Elementwise and Reduction, as planned for a CPU and for a GPU, against loops on the host.
#include "helpers.hpp"

#include <rapidcheck.h>

#include <numeric>

namespace {

using cv::Mat;
using cv::UMat;
using cvx::ocl::Elementwise;
using cvx::ocl::Reduction;
using support::download;
using support::identical;
using support::upload;

class Planned : public testing::TestWithParam<bool> {
    const cvx::runtime::TraitsOverride plan_ = plannedAs(GetParam());
};
INSTANTIATE_TEST_SUITE_P(For, Planned, testing::Bool(),
                         [](const auto& test) { return test.param ? "Cpu" : "Gpu"; });

Mat asDoubles(const Mat& matrix) {
    Mat doubles;
    matrix.convertTo(doubles, CV_64F);
    return doubles;
}

/// A ROI in a parent of 64 columns, which starts at an aligned address or not.
cv::Rect anyRoi() {
    const auto below = [](int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); };
    return {below(2) ? 16 : 3, below(3), 9 + below(39), 2 + below(8)};
}

TEST_P(Planned, ElementwiseMatchesALoopForAnyRoiAndMask) {
    const Elementwise blend("x, alpha, gain, offset", "x * alpha * gain + offset;");
    const cv::Size size(64, 12);
    const cv::Scalar gain(0.5, -1, 0.25);
    EXPECT_TRUE(rc::check([&] {
        const cv::Rect roi = anyRoi();
        const Mat x = randomWhole(size, CV_8UC3), alpha = randomWhole(size, CV_32F, -3, 4),
                  mask = randomWhole(size, CV_8U);
        Mat expected = randomWhole(size, CV_8UC3);
        const UMat dst = upload(expected);
        expected(roi).forEach<cv::Vec3b>([&](cv::Vec3b& pixel, const int* at) {
            const cv::Point p = roi.tl() + cv::Point(at[1], at[0]);
            for (int c = 0; c < 3 && mask.at<uchar>(p); ++c)
                pixel[c] = cv::saturate_cast<uchar>(
                    x.at<cv::Vec3b>(p)[c] * double(alpha.at<float>(p)) * gain[c] + 7);
        });
        blend.run({dst(roi), -1, upload(mask)(roi)}, upload(x)(roi), upload(alpha)(roi), gain, 7);
        RC_ASSERT(bool(identical(dst, expected)));
    }));
}

TEST_P(Planned, ElementwiseConvertsBetweenDepths) {
    const Elementwise scale("x", "max(x, -50) * 2.5");
    for (const auto& [from, to] : {std::pair{CV_8UC(5), CV_8S},
                                   {CV_16SC1, CV_16F},
                                   {CV_16FC2, CV_16U},
                                   {CV_64FC1, CV_32S}}) {
        const Mat x = randomWhole({37, 5}, from);
        Mat expected;
        Mat(Mat(cv::max(asDoubles(x).reshape(1), -50)) * 2.5)
            .reshape(x.channels())
            .convertTo(expected, to);
        UMat dst;
        scale.run({dst, to}, upload(x));
        EXPECT_TRUE(identical(dst, expected)) << cv::typeToString(from);
    }
}

TEST_P(Planned, ElementwiseBroadcastsRowsAndColumnsToSeveralResults) {
    const Elementwise both(
        "column, x, row, pixel -> sum, short product",
        "const float t = x + row;\nsum = t + column + pixel; product = t * column");
    const cv::Size size(64, 12);
    EXPECT_TRUE(rc::check([&] {
        const cv::Rect roi = anyRoi();
        const cv::Mat_<cv::Vec2f> x = randomWhole(size, CV_32FC2),
                                  lines = randomWhole(size, CV_32FC2, -9, 9);
        const Mat mask = randomWhole(size, CV_8U);
        cv::Mat_<cv::Vec2f> sum = randomWhole(size, CV_32FC2);
        cv::Mat_<cv::Vec2s> product = cv::Mat_<cv::Vec2s>::zeros(roi.size());
        const UMat sums = upload(sum), parent = upload(lines), inRoi = parent(roi);
        for (cv::Point p = roi.tl(); p.y < roi.br().y; ++p.y)
            for (p.x = roi.x; p.x < roi.br().x; ++p.x)
                if (mask.at<uchar>(p)) {
                    const cv::Vec2f t = x(p) + lines(roi.y + 1, p.x);
                    const cv::Vec2f& column = lines(p.y, roi.x + 1);
                    sum(p) = t + column + lines(2, 5);
                    product(p - roi.tl()) = t.mul(column);
                }
        UMat products;
        both.run({{sums(roi), -1, upload(mask)(roi)}, products}, inRoi.col(1), upload(x)(roi),
                 inRoi.row(1), parent(cv::Rect(5, 2, 1, 1)));
        RC_ASSERT(identical(sums, sum) && identical(products, product));
    }));
}

TEST_P(Planned, ElementwiseSeesAllChannelsOfAPixel) {
    const Elementwise check("x[] -> uchar valid, mirrored[]", R"(
        valid = 255;
        for (int c = 0; c < cvx_channels(x); ++c) {
            valid = x[c] == -7 ? 0 : valid;
            mirrored[cvx_channels(mirrored) - 1 - c] = x[c];
        })");
    for (const int bands : {3, std::min(200, CV_CN_MAX)}) {
        Mat parent = randomWhole({38, 3}, CV_16SC(bands), 0, 900), mirrored;
        const Mat x = parent.colRange(1, 38);
        Mat valid(x.size(), CV_8U, cv::Scalar(255));
        for (const cv::Point3i hole :
             {cv::Point3i(0, 0, 0), {36, 1, bands - 1}, {9, 2, bands / 2}}) {
            parent.ptr<short>(hole.y, hole.x + 1)[hole.z] = -7;
            valid.at<uchar>(hole.y, hole.x) = 0;
        }
        cv::flip(x.clone().reshape(1, int(x.total())), mirrored, 1);
        const UMat inPlace = upload(parent).colRange(1, 38);
        UMat found;
        check.run({found, inPlace}, inPlace);
        EXPECT_TRUE(identical(found, valid)) << bands;
        EXPECT_TRUE(identical(inPlace, mirrored.reshape(bands, x.rows))) << bands;
    }
}

TEST_P(Planned, ReductionLocatesTheFirstOfEqualExtremes) {
    const Reduction peak("x, row", "x + row", "max(a, b)", "-INFINITY");
    const cv::Size size(64, 12);
    EXPECT_TRUE(rc::check([&] {
        const cv::Rect roi = anyRoi();
        const cv::Mat_<cv::Vec2s> x = randomWhole(size, CV_16SC2, -20, 0);
        const cv::Mat_<uchar> row = randomWhole(size, CV_8U, 0, 2), mask = randomWhole(size, CV_8U);
        cv::Vec2d best = cv::Vec2d::all(-INFINITY);
        cv::Mat_<cv::Point> expected(1, 2, cv::Point(-1, -1));
        for (cv::Point p = roi.tl(); p.y < roi.br().y; ++p.y)
            for (p.x = roi.x; p.x < roi.br().x; ++p.x)
                for (int c = 0; c < 2; ++c)
                    if (const int value = x(p)[c] + row(roi.y, p.x); mask(p) && value > best[c]) {
                        best[c] = value;
                        expected(c) = p - roi.tl();
                    }
        UMat values, places;
        peak.run({{values, -1, upload(mask)(roi)}, places}, upload(x)(roi),
                 upload(row)(roi).row(0));
        RC_ASSERT(identical(values, Mat(1, 1, CV_64FC2, best.val)) && identical(places, expected));
    }));
}

TEST_P(Planned, ReductionLocatesInALargeArray) {
    const Reduction nearest("p[3], red", "fabs(p[2] - red) + p[0]", "fmin(a, b)", "INFINITY");
    cv::Mat_<cv::Vec3f> x(701, 1003, cv::Vec3f(1, 0, 9));
    x(0, 0)[2] = x(700, 1001)[2] = NAN;
    const UMat onDevice = upload(x);
    EXPECT_EQ(nearest.locate(onDevice, 5)[0].place, cv::Point(1, 0));
    for (const cv::Point place : {cv::Point(1002, 700), {3, 350}, {1000, 349}, {77, 1}}) {
        onDevice(cv::Rect(place, cv::Size(1, 1))).setTo(cv::Scalar(1, 0, 6));
        const cvx::ocl::Extreme found = nearest.locate(onDevice, 5).at(0);
        EXPECT_EQ(found.place, place);
        EXPECT_EQ(found.value, 2);
    }
}

TEST_P(Planned, ReductionMatchesALoopForAnyRoiAndMask) {
    const Reduction dot("x, y", "x * y");
    const cv::Size size(64, 12);
    EXPECT_TRUE(rc::check([&] {
        const cv::Rect roi = anyRoi();
        const Mat x = randomWhole(size, CV_16SC3), y = randomWhole(size, CV_8U),
                  mask = randomWhole(size, CV_8U);
        cv::Vec3d expected;
        for (cv::Point p = roi.tl(); p.y < roi.br().y; ++p.y)
            for (p.x = roi.x; p.x < roi.br().x; ++p.x)
                if (mask.at<uchar>(p))
                    expected += cv::Vec3d(x.at<cv::Vec3s>(p)) * int(y.at<uchar>(p));
        UMat total;
        dot.run({total, -1, upload(mask)(roi)}, upload(x)(roi), upload(y)(roi));
        RC_ASSERT(bool(identical(total, Mat(1, 1, CV_64FC3, expected.val))));
    }));
}

TEST_P(Planned, ReductionOfALargeArrayRepeatsItsBits) {
    const Reduction sum("x", "x");
    cv::Mat_<float> x(1501, 2003);
    cv::randn(x, 1, 1e3);
    const long double exact = std::accumulate(x.begin(), x.end(), 0.0L);
    const UMat onDevice = upload(x);
    const double first = sum(onDevice)[0];
    EXPECT_NEAR(first, double(exact), 1e-14 * cv::norm(x, cv::NORM_L1));
    // Other data in between, so that a stale partial result would show.
    const UMat ones = upload(Mat::ones(x.size(), CV_32F));
    for (int run = 0; run < 20; ++run) {
        ASSERT_EQ(sum(ones)[0], x.total());
        ASSERT_EQ(sum(onDevice)[0], first);
    }
    EXPECT_EQ(sum(UMat())[0], 0);
}

TEST(Elementwise, RoundsHalfToEvenAndSaturates) {
    const Elementwise same("x", "x");
    const Mat x =
        cv::Mat_<double>({1, 8}, {0.5, 1.5, -2.5, 2.5 + 1e-12, 1e30, -INFINITY, NAN, -0.4});
    UMat dst;
    same.run({dst, CV_16S}, upload(x));
    EXPECT_TRUE(identical(dst, cv::Matx<short, 1, 8>(0, 2, -2, 3, 32767, -32768, 0, 0)));
    same.run({dst, CV_32S}, upload(x));
    EXPECT_TRUE(identical(dst, cv::Matx<int, 1, 8>(0, 2, -2, 3, INT_MAX, INT_MIN, 0, 0)));
    same.run({dst, CV_8U}, upload(cv::Mat_<float>(x)));
    EXPECT_TRUE(identical(dst, cv::Matx<uchar, 1, 8>(0, 2, 0, 2, 255, 0, 0, 0)));
}

TEST(Elementwise, HandlesALargeNumberOfRows) {
    const Mat x = randomWhole({3, 4200000}, CV_8U);
    UMat dst;
    Elementwise("x", "x").run(dst, upload(x).colRange(1, 3));
    EXPECT_TRUE(identical(dst, x.colRange(1, 3)));
}

TEST(Elementwise, IsRightInPlaceAndWithOverlap) {
    const Elementwise twice("int x", "doubled(x)", "int doubled(int v) { return v << 1; }");
    const Mat x = randomWhole({300, 1}, CV_32S, 1 << 28, 1 << 29);
    UMat image = upload(x);
    twice.run(image, image);
    twice.run(image.colRange(40, 300), image.colRange(0, 260));
    Mat expected = x * 2;
    Mat(x.colRange(0, 260) * 4).copyTo(expected.colRange(40, 300));
    EXPECT_TRUE(identical(image, expected));

    const int sizes[] = {3, 10, 10};
    UMat cube;
    twice.run(cube, upload(x.reshape(1, 3, sizes)));
    EXPECT_EQ(cube.dims, 3);
    EXPECT_TRUE(identical(download(cube).reshape(1, {1, 300}), Mat(x * 2)));
    twice.run(cube, UMat());
    EXPECT_TRUE(cube.empty());
}

TEST(Elementwise, ZeroesANewResultOutsideTheMaskAndBuildsOnce) {
    const Elementwise add("x, k", "x + k");
    const Mat x = randomWhole({7, 2}, CV_16SC(6)), mask = randomWhole(x.size(), CV_8U);
    const size_t before = builds();
    for (const int k : {1, 2}) {
        Mat expected;
        Mat(x.reshape(1) + k).reshape(6).copyTo(expected, mask);
        UMat dst;
        add.run({dst, -1, upload(mask)}, upload(x), k);
        EXPECT_TRUE(identical(dst, expected));
    }
    EXPECT_EQ(builds(), before + 1);
}

TEST(Elementwise, BroadcastsAPartOfItsOwnResult) {
    const Elementwise subtract("x, y", "x - y");
    const Mat x = randomWhole({21, 40}, CV_32F);
    UMat image = upload(x), dst;
    subtract.run(image, image, image.row(0));
    EXPECT_TRUE(identical(image, Mat(x - cv::repeat(x.row(0), 40, 1))));

    subtract.run(dst, upload(x.row(3)), upload(x.col(4)));
    EXPECT_TRUE(identical(dst, Mat(cv::repeat(x.row(3), 40, 1) - cv::repeat(x.col(4), 1, 21))));
    for (const Mat& whole : {x, x.col(2)}) {
        subtract.run(dst, upload(whole), upload(x)(cv::Rect(5, 6, 1, 1)));
        EXPECT_TRUE(identical(dst, Mat(whole - x.at<float>(6, 5))));
    }
    subtract.run(dst, UMat(0, 21, CV_32F), upload(x.row(3)));
    EXPECT_TRUE(dst.empty());
}

TEST(Elementwise, MixesChannelsAndPixelsInPlace) {
    const Mat x = randomWhole({19, 1}, CV_32FC3);
    Mat expected;
    cv::transform(x, expected, cv::Matx33f(0, 0, -1, -1, 1, -1, -1, 0, 0));
    UMat image = upload(x);
    Elementwise("x, p [ ]", "x - p[0] - p[2]").run(image, image, image);
    EXPECT_TRUE(identical(image, expected));
}

TEST(Elementwise, NamesWhatIsWrongWithPixelsAndResults) {
    const Elementwise two("x -> a, b", "a = b = x");
    const Mat original = randomWhole({4, 3}, CV_32FC3);
    const UMat x = upload(original), mask(3, 4, CV_8U);
    UMat a = upload(original), b;
    expectError([&] { two.run(a, x); }, {"results is 2", "{first, second}"});
    expectError([&] { two.run({b, b}, x); }, {"1 and 2 share memory"});
    expectError([&] { two.run({a, a.colRange(0, 4)}, x); }, {"1 and 2 share memory"});
    expectError([&] { two.run({a, {b, -1, mask}}, x); }, {"result 2 has a mask"});
    expectError([&] { two.run({b, a.row(0)}, x); }, {"4 x 3", "4 x 1"});
    expectError([&] { Elementwise("x[4]", "x[3]").run(a, x); }, {"'x'", "3 channels where 4"});
    expectError([&] { Elementwise("x, y[]", "x").run(a, x, 1); }, {"'y'", "takes a UMat"});
    expectError([&] { Elementwise("x -> y[2]", "y[0] = x").run(a, x); }, {"'y'", "Put []"});
    expectError([&] { Elementwise("x -> y[]", "y[0] = x").run(a, mask); }, {"'y'", "their number"});
    expectError([&] { Elementwise("x -> y", "return;").run(a, x); }, {"expression:1"});
    for (const char* bad : {"x[", "x[0]", "x[513]", "x[3", "x[-1]", "x[2][2]", "x[99999999999]"})
        expectError([&] { Elementwise(bad, "1"); }, {bad, "1 to "});
    expectError([] { Elementwise("x -> x", "x"); }, {"'x' twice"});
    expectError([] { Elementwise("x ->", "x"); }, {"a name such as x"});
    expectError([] { Reduction("x -> y", "x"); }, {"no named results"});

    const Reduction peak("x", "x", "max(a, b)");
    const int sizes[] = {2, 2, 2};
    expectError([&] { Reduction("x", "x").locate(x); }, {"only an extreme", "max(a, b)"});
    expectError([&] { peak.locate(UMat(3, sizes, CV_8U)); }, {"2 x 2 x 2", "Reshape"});
    expectError([&] { peak.run({a, {b, CV_32F}}, x); }, {"CV_32SC2"});
    EXPECT_TRUE(identical(a, original));
    EXPECT_TRUE(b.empty());
}

TEST(Reduction, LocatesIntegersExactlyWithoutFp64) {
    const cvx::runtime::TraitsOverride small([](auto& traits) { traits.fp64 = false; });
    const Reduction peak("int x", "x", "max(a, b)", "0");
    cv::Mat_<int> x(9, 33, 1 << 30);
    x(7, 2) += 1;
    const cvx::ocl::Extreme found = peak.locate(upload(x)).at(0);
    EXPECT_EQ(found.value, (1 << 30) + 1);
    EXPECT_EQ(found.place, cv::Point(2, 7));

    // A value that equals the identity has a place, and the identity alone has none.
    x = -1;
    EXPECT_EQ(peak.locate(upload(x))[0].place, cv::Point(-1, -1));
    x(8, 32) = 0;
    EXPECT_EQ(peak.locate(upload(x))[0].place, cv::Point(32, 8));
    EXPECT_EQ(peak.locate(UMat())[0].place, cv::Point(-1, -1));
}

TEST(Reduction, TakesAnyOperatorAndDepth) {
    const Mat x = randomWhole({50, 9}, CV_32F, -900, -3);
    const UMat results = upload(Mat::zeros(1, 2, CV_32F));
    Reduction("x", "x", "max(a, b)", "-INFINITY").run(results.col(1), upload(x));
    EXPECT_TRUE(
        identical(results, cv::Matx12f(0, *std::max_element(x.begin<float>(), x.end<float>()))));

    const Reduction sum("int x", "x");
    UMat total;
    sum.run({total, CV_32S}, upload(cv::Mat_<int>({1, 4}, {INT_MAX, INT_MAX, -INT_MAX, -9})));
    EXPECT_EQ(download(total).at<int>(0), INT_MAX - 9);
    sum.run({total, CV_32S}, upload(cv::Mat_<int>({1, 4}, {INT_MAX, INT_MAX, 0, 0})));
    EXPECT_EQ(download(total).at<int>(0), INT_MAX);
}

TEST(Elementwise, NamesWhatIsWrongAndLeavesTheResult) {
    const Elementwise add("x, y, uchar k", "x + y + k");
    const Mat original = randomWhole({2, 2}, CV_8U);
    const UMat x(3, 4, CV_32FC3);
    UMat dst = upload(original);
    expectError([&] { add.run(dst, x, x); }, {"too few", "'k'"});
    expectError([&] { add.run(dst, x, x, 1, 2); }, {"too many", "'k'"});
    expectError([&] { add.run(dst, 1, 2, 3); }, {"no argument is a UMat"});
    expectError([&] { add.run(dst, x, x.rowRange(0, 2), 1); }, {"'y'", "4 x 2", "4 x 3"});
    expectError([&] { add.run(dst, x(cv::Rect(0, 0, 1, 1)), UMat(), 1); }, {"'y'", "0 x 0"});
    expectError([&] { add.run(dst, x, UMat(3, 4, CV_8UC2), 1); }, {"'y'", "1 channel or 3"});
    expectError([&] { add.run(dst, x, cv::Point(), 1); }, {"'y'", "1 channel or 3"});
    expectError([&] { add.run(dst, x, x, 256); }, {"'k'", "256", "uchar"});
    expectError([&] { add.run(dst, x, 1e300, 1); }, {"'y'", "range of float"});
    expectError([&] { add.run({dst, -1, x}, x, x, 1); }, {"mask", "CV_8UC1"});
    expectError([&] { add.run({dst, CV_32FC3}, x, x, 1); }, {"depth"});
    expectError([&] { add.run(dst.row(0), x, x, 1); }, {"CV_8UC3 of 4 x 3", "CV_8UC1 of 2 x 1"});
    expectError([&] { Elementwise("x", "x +\n typo").run(dst, x); }, {"expression:2", " typo"});
    expectError([] { Elementwise("x y", "x"); }, {"\"x y\"", "commas"});
    expectError([] { Elementwise("x) { }", "x"); }, {"x) { }"});
    expectError([] { Elementwise("x, x", "x"); }, {"'x' twice"});
    expectError([] { Reduction("x", "x", " "); }, {"reduce is empty"});

    const cvx::runtime::TraitsOverride small([](auto& traits) { traits.fp64 = false; });
    expectError([&] { add.run({dst, CV_32S}, x, x, 1); }, {"'x'", "no double precision"});
    EXPECT_TRUE(identical(dst, original));
}

TEST(Reduction, SumsToFortyEightBitsWithoutFp64) {
    const cvx::runtime::TraitsOverride small([](auto& traits) { traits.fp64 = false; });
    const cv::Mat_<int> odd(31, 33, (1 << 30) + 1);
    EXPECT_EQ(Reduction("int x", "x")(upload(odd))[0], 31 * 33 * ((1 << 30) + 1.0));
    cv::Mat_<float> tenths(31, 33, 0.1F);
    const Reduction sum("x", "x");
    EXPECT_NEAR(sum(upload(tenths))[0], 31 * 33 * double(0.1F), 1e-11);
    tenths(3, 4) = INFINITY;
    EXPECT_EQ(sum(upload(tenths))[0], INFINITY);
}

}  // namespace
