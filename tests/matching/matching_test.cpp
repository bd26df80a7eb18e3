#include "ops/matching/paths.hpp"
#include "windows/trial.hpp"

namespace {

using namespace cv;
using cvx::cases::noise, cvx::cases::Spec;
using cvx::runtime::DeviceTraits;
using support::download, support::errorOf, support::ranOnTestDevice;
using testing::HasSubstr;
using windows::Input;

/// As in src/ops/matching/cases.cpp.
enum Masking { Unmasked = 0, Disk = 6, Weights = 12, WeightsOfEachChannel = 18 };

int variantOf(int method, int masking = Unmasked) {
    return TM_CCOEFF_NORMED - method + masking;
}

/// Makes the choice of algorithms the same on any device.
cvx::runtime::TraitsOverride asGpu(bool mayHaveFp64 = true, bool keepsKind = false) {
    return cvx::runtime::TraitsOverride([=](DeviceTraits& traits) {
        traits.isCpu &= keepsKind;
        traits.computeUnits = 16;
        traits.doubleCost = 2;
        traits.fp64 &= mayHaveFp64;
    });
}

bool deviceReads(int depth) {
    return !support::hasDevice() || cvx::ocl::currentDevice().fp64 ||
           (depth != CV_32S && depth != CV_64F);
}

/// Runs a case against its plain reference. `algorithm` is that which a device must have used.
void expectRight(const Spec& spec, const char* algorithm = nullptr, bool mayDecline = false,
                 const char* name = "matching/matchTemplate") {
    const cvx::cases::Job job = cvx::cases::named(name).job(spec);
    SCOPED_TRACE(job.description);
    cvx::cases::Arguments arrays(job, support::hasDevice());
    job.call(arrays);
    const std::string used = cvx::lastExecution().algorithm;
    EXPECT_TRUE(ranOnTestDevice() || mayDecline || !deviceReads(CV_MAT_DEPTH(spec.type)));
    if (algorithm && cvx::lastExecution().openCL) {
        EXPECT_EQ(used, algorithm);
    }
    EXPECT_LE(cvx::cases::Reference(job.reference()).errorOf(arrays.results()), job.bound) << used;
}

/// Sets an area to `level`, plus the noise that was there at a range of about `range`.
void fade(const Mat& area, double level, double range) {
    const double scale = range / std::max(norm(area.reshape(1), NORM_INF), 1.0);
    area.reshape(1).convertTo(area.reshape(1), -1, scale, level);
}

/// A faint texture on the left, between glare and black, with a few specks.
std::function<void(Mat&)> faintBesideGlare(double level, double range, double glare) {
    return [=](Mat& image) {
        const int w = image.cols, h = image.rows;
        fade(image.colRange(0, w * 2 / 3), level, range);
        fade(image({w * 2 / 3, 0, w - w * 2 / 3, h / 2}), glare, 0);
        fade(image({w * 2 / 3, h / 2, w - w * 2 / 3, h - h / 2}), 0, 0);
        fade(image({w / 9, h * 8 / 9, 1, 1}), glare, 0);
        fade(image({w - 1, 0, 1, 1}), glare * 0.996, 0);
    };
}

void addSpecials(Mat& image) {
    Mat values = image.reshape(1);
    const double specials[] = {NAN, INFINITY, -INFINITY, -3e38};
    for (int i = 0; i < 4; ++i)
        values({(values.cols - 1) * (i % 2), (values.rows - 1) * i / 3, 1, 1}) = specials[i];
}

Mat scoresOf(const Mat& image, const Mat& templ, int method, const Mat& mask = {}) {
    Input input(image), result{Mat(1, 1, CV_8U)};
    cvx::matchTemplate(input.array(), templ, result.array(), method, mask);
    EXPECT_TRUE(ranOnTestDevice());
    return download(result.array());
}

// Each distinct method, depth and kind of mask builds programs, so these share them out.

TEST(Matching, SumsSmallTemplatesDirectly) {
    const auto gpu = asGpu();
    for (int method = TM_SQDIFF; method <= TM_CCOEFF_NORMED; ++method)
        expectRight({{67, 45},
                     method == TM_SQDIFF ? CV_16UC1
                     : method % 2        ? CV_32FC1
                                         : CV_16UC3,
                     {5, 7},
                     -1,
                     variantOf(method, method % 3 * Disk),
                     faintBesideGlare(40000, 3, 65535),
                     /*margin=*/method},
                    "direct");
}

TEST(Matching, IsRightForFaintTexturesBesideGlare) {
    const auto gpu = asGpu();
    const auto expect = [](int type, Size templ, int variant, const auto& content,
                           const char* algorithm) {
        expectRight({{121, 83}, type, templ, -1, variant, content}, algorithm);
    };
    const int normed = variantOf(TM_CCOEFF_NORMED);
    const bool hasFp64 = deviceReads(CV_64F);
    expect(CV_8UC1, {13, 12}, normed, faintBesideGlare(250, 1, 255), "exact");
    expect(CV_8UC1, {70, 40}, normed, faintBesideGlare(3, 1, 255), hasFp64 ? "fft" : nullptr);
    for (const auto& content : {faintBesideGlare(1e-3, 1e-6, 1e9), faintBesideGlare(1e6, 1, 2e6),
                                faintBesideGlare(0, 1e-27, 1e25)})
        for (const int masking : {Unmasked, Weights})
            expect(CV_32FC1, {50, 48}, normed + masking, content, hasFp64 ? "fft" : nullptr);
}

TEST(Matching, IsRightWithThePlansOfTheDeviceItself) {
    expectRight({{121, 83},
                 CV_8UC1,
                 {16, 16},
                 -1,
                 variantOf(TM_CCOEFF_NORMED, Disk),
                 faintBesideGlare(250, 1, 255)});
    expectRight({{121, 83},
                 CV_32FC1,
                 {50, 48},
                 -1,
                 variantOf(TM_CCOEFF_NORMED),
                 faintBesideGlare(1, 0.1, 100)});
}

TEST(Matching, RepairsWhatFloatsLeaveUnsure) {
    const auto gpu = asGpu(/*mayHaveFp64=*/false);
    expectRight({{230, 120},
                 CV_8UC3,
                 {80, 48},
                 -1,
                 variantOf(TM_SQDIFF_NORMED),
                 faintBesideGlare(100, 40, 255)},
                "fft");
}

TEST(Matching, KeepsSpecialPixelsToTheirWindows) {
    const auto gpu = asGpu();
    for (const Size templ : {Size(5, 7), Size(50, 48)})
        for (const int masking : {Unmasked, Weights})
            expectRight({{121, 83}, CV_32FC1, templ, -1, masking, addSpecials});
}

TEST(Matching, IsRightForLargeTemplatesOnTheCpu) {
    const cvx::ocl::DeviceScope host("disabled");
    const auto expect = [](int type, Size image, int variant, std::function<void(Mat&)> content) {
        const auto job = cvx::cases::named("matching/matchTemplate")
                             .job({image, type, {133, 67}, -1, variant, std::move(content)});
        cvx::cases::Arguments arrays(job, false);
        job.call(arrays);
        EXPECT_EQ(cvx::lastExecution().algorithm, "blocks") << job.description;
        EXPECT_LE(cvx::cases::Reference(job.reference()).errorOf(arrays.results()), job.bound)
            << job.description;
    };
    for (int method = TM_SQDIFF; method <= TM_CCOEFF_NORMED; ++method) {
        expect(CV_8UC3, {133, 67}, variantOf(method), faintBesideGlare(250, 1, 255));
        expect(CV_16UC1, {141, 72}, variantOf(method, Disk), faintBesideGlare(4e4, 3, 65535));
        expect(CV_32FC2, {139, 72}, variantOf(method, WeightsOfEachChannel), addSpecials);
    }
}

TEST(Matching, IsRightForStripsOnTheCpu) {
    const cvx::ocl::DeviceScope host("disabled");
    int variant = 0;
    for (const auto& [image, templ] : {std::pair<Size, Size>{{3001, 1}, {301, 1}},
                                       {{1000, 3}, {110, 2}},
                                       {{1, 3001}, {1, 90}},
                                       {{5, 700}, {3, 5}}})
        for (const int type : {CV_8UC1, CV_32FC2}) {
            const auto job = cvx::cases::named("matching/matchTemplate")
                                 .job({image, type, templ, -1, variant++});
            cvx::cases::Arguments arrays(job, false);
            job.call(arrays);
            EXPECT_LE(cvx::cases::Reference(job.reference()).errorOf(arrays.results()), job.bound)
                << job.description;
        }
}

TEST(Matching, TellsAFlatWindowFromItsNeighboursOnTheCpu) {
    const cvx::ocl::DeviceScope host("disabled");
    const Mat templ(40, 44, CV_32FC2, Scalar(0.3, 0.7));
    Mat image(130, 170, CV_32FC2, Scalar(0.3, 0.7));
    // Specks far below the error of a transform, each in one channel; an edge; and a gap.
    image.at<Vec2f>(50, 60)[1] += 1e-6F;
    image.at<Vec2f>(20, 120)[0] -= 1e-6F;
    image.rowRange(120, 130) = Scalar(90, 0);
    image.at<Vec2f>(100, 3)[0] = NAN;
    for (const Mat& mask : {Mat(), getStructuringElement(MORPH_ELLIPSE, templ.size())}) {
        Mat_<float> scores;
        cvx::matchTemplate(image, templ, scores, TM_SQDIFF, mask);
        for (int y = 0; y < scores.rows; ++y)
            for (int x = 0; x < scores.cols; ++x) {
                const double exact =
                    norm(image(Rect({x, y}, templ.size())), templ, NORM_L2SQR, mask);
                ASSERT_TRUE(std::isnan(exact) ? std::isnan(scores(y, x))
                                              : std::abs(scores(y, x) - exact) <= 1e-4 * exact)
                    << x << ", " << y << ": " << scores(y, x) << " for " << exact;
            }
    }
}

TEST(Matching, GivesAPerfectMatchZero) {
    const auto gpu = asGpu();
    const Mat image = noise({121, 83}, CV_8UC1);
    for (const Size size : {Size(5, 7), Size(50, 48)}) {
        const Mat_<float> scores = scoresOf(image, image({{31, 17}, size}), TM_SQDIFF);
        EXPECT_EQ(scores(17, 31), 0);
        EXPECT_EQ(countNonZero(scores), int(scores.total()) - 1);
    }
}

TEST(Matching, IsRightWhereStockOpenCvIsNot) {
    const auto gpu = asGpu();
    const Mat small = Mat_<float>({2, 2}, {5, 1, 2, 8}), other = Mat_<float>({2, 2}, {1, 5, 7, 1});
    EXPECT_NEAR(scoresOf(small, other, TM_SQDIFF_NORMED).at<float>(0), 106 / std::sqrt(94.0 * 76),
                1e-6);

    const Mat patch = noise({8, 8}, CV_8U), flat(8, 8, CV_8U, Scalar(9));
    EXPECT_EQ(countNonZero(scoresOf(noise({30, 20}, CV_8U), flat, TM_CCOEFF_NORMED)), 0);
    for (const auto& [size, mask] : {std::pair(Size(64, 64), flat), {{800, 600}, Mat()}}) {
        const Mat image(size, CV_8U, Scalar(200));
        patch.copyTo(image({20, 30, 8, 8}));
        Mat_<float> scores = scoresOf(image, patch, TM_CCOEFF_NORMED, mask);
        EXPECT_NEAR(std::exchange(scores(30, 20), 0), 1, 1e-4);
        EXPECT_TRUE(checkRange(scores, true, nullptr, -0.9, 0.9));
        scores({13, 23, 15, 15}) = 0;
        EXPECT_EQ(countNonZero(scores), 0);
    }
}

TEST(Matching, AgreesWithStockOpenCvOnWhatMasksMean) {
    const cvx::ocl::DeviceScope host("disabled");
    for (int variant = 0; variant < WeightsOfEachChannel + 6; ++variant) {
        const auto job = cvx::cases::named("matching/matchTemplate")
                             .job({{31, 23}, CV_8UC3, {7, 6}, -1, variant});
        cvx::cases::Arguments own(job, false), stock(job, false);
        job.call(own), job.stock(stock);
        const Mat expected = stock.results()[0];
        EXPECT_LE(norm(own.results()[0], expected, NORM_INF), 1e-4 * norm(expected, NORM_INF))
            << job.description;
    }
}

TEST(Matching, IgnoresWhatTheMaskHides) {
    const auto gpu = asGpu();
    Mat_<float> image = noise({30, 20}, CV_32F), templ = image({9, 4, 5, 7}).clone();
    Mat_<float> mask = noise(templ.size(), CV_32F);
    mask(3, 2) = 0, templ(3, 2) = INFINITY, image(7, 11) = NAN;
    EXPECT_NEAR(scoresOf(image, templ, TM_CCOEFF_NORMED, mask).at<float>(4, 9), 1, 1e-4);
}

TEST(Matching, TakesAnEmptyMaskAndNegativeWeightsAsStockOpenCvDoes) {
    const auto gpu = asGpu();
    const Mat image = noise({30, 20}, CV_32F), templ = image({9, 4, 5, 7});
    const Mat zeros = Mat::zeros(templ.size(), CV_8U), weights = noise(templ.size(), CV_32F) - 99;
    EXPECT_EQ(countNonZero(scoresOf(image, templ, TM_CCOEFF_NORMED, zeros)), 0);
    for (const Mat& mask : {zeros, weights}) {
        Mat expected;
        cv::matchTemplate(image, templ, expected, TM_CCORR, mask);
        EXPECT_LE(norm(scoresOf(image, templ, TM_CCORR, mask), expected, NORM_INF),
                  1e-4 * norm(expected, NORM_INF));
    }
}

TEST(Matching, MayOverwriteItsImage) {
    const auto gpu = asGpu();
    const Mat image = noise({67, 45}, CV_32F), templ = image({3, 4, 5, 7}).clone();
    const Mat expected = scoresOf(image, templ, TM_CCOEFF_NORMED);
    Input whole(image.clone());
    cvx::cases::withArray(whole.array(), [&](const auto& array) {
        const auto part = array(Rect({2, 3}, expected.size()));
        cvx::matchTemplate(array, templ, part, TM_CCOEFF_NORMED);
        EXPECT_TRUE(support::identical(part, expected));
    });
    Input same(image.clone());
    cvx::matchTemplate(same.array(), Input(templ).array(), same.array(), TM_CCOEFF_NORMED);
    EXPECT_TRUE(support::identical(same.array(), expected));
}

TEST(Matching, SeesATemplateChange) {
    const auto gpu = asGpu();
    const Mat image = noise({30, 20}, CV_32F), templ(7, 5, CV_32F);
    for (const int x : {3, 9}) {
        image({x, 4, 5, 7}).copyTo(templ);
        EXPECT_NEAR(scoresOf(image, templ, TM_CCOEFF_NORMED).at<float>(4, x), 1, 1e-4);
    }
}

TEST(Matching, RefusesBadInput) {
    Input image(noise({9, 8}, CV_8UC3)), result(Mat::ones(2, 2, CV_8U));
    const Mat templ = noise({4, 3}, CV_8UC3);
    const auto errorFor = [&](const Mat& what, const Mat& mask = {}, int method = TM_CCORR) {
        return errorOf(
            [&] { cvx::matchTemplate(image.array(), what, result.array(), method, mask); });
    };
    EXPECT_THAT(errorFor({}), HasSubstr("templ is empty"));
    EXPECT_THAT(errorFor(noise({10, 3}, CV_8UC3)),
                HasSubstr("3 x 10 does not fit in image of 8 x 9"));
    EXPECT_THAT(errorFor(noise({4, 3}, CV_8U)), HasSubstr("CV_8UC3, but the template is CV_8UC1"));
    EXPECT_THAT(errorFor(templ, {}, 6), HasSubstr("method is 6"));
    EXPECT_THAT(errorFor(templ, Mat::ones(4, 3, CV_8U)), HasSubstr("mask is 4 x 3"));
    EXPECT_THAT(errorFor(templ, Mat::ones(3, 4, CV_16U)), HasSubstr("mask is CV_16UC1"));
    EXPECT_THAT(errorFor(templ, Mat::ones(3, 4, CV_8UC2)), HasSubstr("mask is CV_8UC2"));
    for (const double weight : {-1.0, double(NAN), double(INFINITY)})
        EXPECT_THAT(errorFor(templ, Mat(3, 4, CV_32F, Scalar(weight)), TM_CCOEFF),
                    HasSubstr("has a weight"));
    EXPECT_TRUE(support::identical(result.array(), Mat::ones(2, 2, CV_8U)));
    EXPECT_THAT(errorOf([] { cvx::TemplateMatcher(Mat(2, 2, CV_32F, Scalar(NAN)), TM_CCORR); }),
                HasSubstr("templates has a value that is NaN"));
    Mat_<double> doubles;
    EXPECT_THAT(errorOf([&] { cvx::matchTemplate(image.array(), templ, doubles, TM_CCORR); }),
                HasSubstr("result can only hold"));
}

TEST(TemplateMatcher, ScoresEachOfABank) {
    const auto gpu = asGpu();
    const Mat image = noise({67, 45}, CV_32F);
    const std::vector templates{image({3, 4, 5, 7}), image({9, 1, 9, 6})};
    const std::vector masks{Mat(), noise({9, 6}, CV_32F)};
    const cvx::TemplateMatcher bank(templates, TM_CCOEFF_NORMED, masks);
    Input input(image);
    cvx::cases::withArray(input.array(), [&](const auto& array) {
        std::vector results(3, array.clone());
        bank.applyBank(results[0], results);
        EXPECT_TRUE(ranOnTestDevice());
        ASSERT_EQ(results.size(), 2U);
        for (int i = 0; i < 2; ++i)
            EXPECT_TRUE(support::identical(
                results[i], scoresOf(image, templates[i], TM_CCOEFF_NORMED, masks[i])));
    });
    Mat one;
    cvx::TemplateMatcher(templates[1], TM_CCOEFF_NORMED, masks[1]).apply(input.array(), one);
    EXPECT_NEAR(one.at<float>(1, 9), 1, 1e-4);
    EXPECT_THAT(errorOf([&] { bank.apply(image, one); }), HasSubstr("Call applyBank"));
    EXPECT_THAT(errorOf([&] { bank.applyBank(image, one); }), HasSubstr("std::vector"));
    EXPECT_THAT(errorOf([&] { cvx::TemplateMatcher(templates, TM_CCORR, masks[1]); }),
                HasSubstr("size of templates[0]"));
    EXPECT_THAT(errorOf([&] { cvx::TemplateMatcher(templates[0], TM_CCORR, masks); }),
                HasSubstr("masks has 2 arrays"));
}

TEST(MatchingPlan, FollowsTheTemplateAndTheDevice) {
    using cvx::matching::Algorithm;
    DeviceTraits gpu;
    gpu.fp64 = true, gpu.computeUnits = 132;
    const auto planFor = [&](int type, int side) {
        const cvx::matching::Template templ(noise({side, side}, type), "", noArray(), "",
                                            TM_CCOEFF);
        return cvx::matching::planOnDevice(templ, cvx::cases::ultraHd, gpu);
    };
    EXPECT_EQ(planFor(CV_32F, 16), Algorithm::Direct);
    EXPECT_EQ(planFor(CV_8U, 16), Algorithm::Exact);
    EXPECT_EQ(planFor(CV_8U, 48), Algorithm::Fft);
    gpu.doubleCost = 64;
    EXPECT_EQ(planFor(CV_8U, 48), Algorithm::Direct);
    EXPECT_EQ(planFor(CV_8U, 128), Algorithm::Fft);
}

std::vector<Point3f> bestOf(const Mat& scores, int method, int count, double distance = 0,
                            double threshold = NAN) {
    std::vector<Point3f> matches(1);
    cvx::bestMatches(Input(scores).array(), matches, method, count, distance, threshold);
    EXPECT_TRUE(ranOnTestDevice());
    return matches;
}

TEST(BestMatches, AreThoseOfAPlainSearch) {
    const auto withTies = [](Mat& scores) {
        Mat(Mat_<int>(scores / 40)).convertTo(scores, CV_32F);
    };
    for (int seed = 0; seed < 12; ++seed) {
        Spec spec = cvx::cases::named("matching/bestMatches").draw(seed, 300, 3e4, 1);
        if (seed % 2)
            spec.content = withTies;
        expectRight(spec, "peaks", false, "matching/bestMatches");
    }
}

TEST(BestMatches, LieBetweenPixels) {
    // A quadratic, whose axes are not the image's.
    Mat_<float> scores(50, 70);
    scores.forEach([](float& score, const int* at) {
        const double x = at[1] - 31.7, y = at[0] - 20.4;
        score = float(x * x + 1.2 * x * y + 0.8 * y * y);
    });
    for (const int method : {TM_SQDIFF, TM_CCORR}) {
        const auto matches = bestOf(method == TM_SQDIFF ? scores : Mat_<float>(-scores), method, 5);
        ASSERT_EQ(matches.size(), 1U);
        EXPECT_NEAR(matches[0].x, 31.7, 1e-4);
        EXPECT_NEAR(matches[0].y, 20.4, 1e-4);
    }
    EXPECT_THAT(bestOf(Mat_<float>({1, 3}, {1, 4, 3}), TM_CCORR, 1),
                testing::ElementsAre(Point3f(1.25, 0, 4)));
}

TEST(BestMatches, KeepToTheDistanceAndTheThreshold) {
    Mat_<float> scores(40, 70, NAN);
    scores(30, 30) = 3, scores(34, 33) = 2, scores(0, 69) = -0.0F, scores(39, 0) = 0;
    const Point3f first(30, 30, 3), near(33, 34, 2), early(69, 0, 0), late(0, 39, 0);
    using testing::ElementsAre;
    EXPECT_THAT(bestOf(scores, TM_CCORR, INT_MAX, 5), ElementsAre(first, near, early, late));
    EXPECT_THAT(bestOf(scores, TM_CCORR, 2, 5.01), ElementsAre(first, early));
    EXPECT_THAT(bestOf(scores, TM_CCORR, 9, INFINITY), ElementsAre(first));
    EXPECT_THAT(bestOf(scores, TM_CCORR, 9, 0, 2), ElementsAre(first, near));
    EXPECT_THAT(bestOf(scores, TM_SQDIFF, 9, 0, 2), ElementsAre(early, late, near));
    EXPECT_THAT(bestOf(scores, TM_CCORR, 9, 0, 3.5), ElementsAre());
}

TEST(BestMatches, RefusesBadInput) {
    const Mat scores = noise({9, 8}, CV_32F);
    Mat found;
    EXPECT_THAT(errorOf([&] {
                    cvx::bestMatches(noise({9, 8}, CV_8U), found, 0, 1);
                }),
                HasSubstr("scores is CV_8UC1"));
    EXPECT_THAT(errorOf([&] { cvx::bestMatches(scores, found, -1, 1); }), HasSubstr("method is"));
    EXPECT_THAT(errorOf([&] { cvx::bestMatches(scores, found, 0, 0); }), HasSubstr("count is 0"));
    EXPECT_THAT(errorOf([&] { cvx::bestMatches(scores, found, 0, 1, NAN); }),
                HasSubstr("minDistance is"));
    Vec3f one;
    EXPECT_THAT(errorOf([&] { cvx::bestMatches(scores, one, 0, 1); }), HasSubstr("fixed size"));
}

/// Any type, method, mask and content. On a device most cases build programs.
void expectDrawnCasesAreRight(RNG random, int count) {
    for (int i = 0; i < count && !testing::Test::HasFailure(); ++i) {
        const int seed = int(random(1 << 30));
        SCOPED_TRACE(seed);
        Spec spec = cvx::cases::named("matching/matchTemplate").draw(seed, 300, 3e4, 70);
        if (random(2))
            spec.size += Size(50, 50), spec.window += Size(45, 45);
        const int depth = CV_MAT_DEPTH(spec.type), kind = int(random(8));
        const double decades = depth == CV_64F ? 150 : depth == CV_32F ? 25 : 0;
        const auto anySize = [&] {
            const double largest[] = {255, 127, 65535, 32767, 2e9, 1, 1};
            return largest[depth] * random.uniform(0.0, 1.0) *
                   std::pow(10, random.uniform(-decades, decades) * (kind % 2 ? 1 : 0.25));
        };
        const double level = anySize() * random(2), glare = anySize();
        const double range = decades > 0 ? (level > 0 ? level * 1e-5 : anySize()) : 1 + random(3);
        if (kind < 5)
            spec.content = faintBesideGlare(level, range, glare);
        else if (kind == 5 && decades > 0)
            spec.content = addSpecials;
        const bool mayHaveFp64 = random(3) > 0 || depth == CV_32S || depth == CV_64F;
        const auto gpu = asGpu(mayHaveFp64, /*keepsKind=*/random(2));
        // A device leaves templates of extreme values to the CPU path.
        expectRight(spec, nullptr, /*mayDecline=*/decades > 0 && kind <= 5);
    }
}

TEST(Matching, IsRightForDrawnCases) {
    if (support::hasDevice())
        GTEST_SKIP() << "each case would build programs";
    expectDrawnCasesAreRight(RNG(1), 40);
}

TEST(Matching, DISABLED_IsRightForManyDrawnCases) {
    expectDrawnCasesAreRight(windows::searchSeed(), support::hasDevice() ? 20 : 500);
}

}  // namespace
