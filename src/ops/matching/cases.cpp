#include "cases/case.hpp"
#include "opencv2/cvx/matching.hpp"

#include <algorithm>
#include <cmath>

namespace cv::cvx::cases {
namespace {

/// A variant is TM_CCOEFF_NORMED less the method, plus one of these.
enum Masking { Unmasked = 0, Disk = 6, Weights = 12, WeightsOfEachChannel = 18 };

/// By OpenCV's formulas, with the size against which the contract measures its error.
Value plainScore(const Mat& window, const Mat& templ, const Mat& mask, int method) {
    long double product = 0, difference = 0, ofWindow = 0, ofTemplate = 0;
    for (int c = 0; c < templ.channels(); ++c) {
        const auto forTaps = [&](const auto& visit) {
            for (int y = 0; y < templ.rows; ++y)
                for (int x = 0; x < templ.cols; ++x) {
                    const double m = mask.empty() ? 1 : elementAt(mask, x, y, c % mask.channels());
                    if (m != 0)
                        visit(mask.depth() == CV_8U ? 1.0L : m, elementAt(window, x, y, c),
                              elementAt(templ, x, y, c));
                }
        };
        // Means that start from a pixel are exact for flat windows.
        long double pivots[2] = {0, 0}, sums[2] = {0, 0}, total = 0;
        if (method >= TM_CCOEFF)
            forTaps([&](long double m, double pixel, double tap) {
                if (total == 0)
                    pivots[0] = pixel, pivots[1] = tap;
                sums[0] += m * (pixel - pivots[0]), sums[1] += m * (tap - pivots[1]), total += m;
            });
        forTaps([&](long double m, double pixel, double tap) {
            const long double a = m * (pixel - pivots[0] - (total > 0 ? sums[0] / total : 0));
            const long double b = m * (tap - pivots[1] - (total > 0 ? sums[1] / total : 0));
            product += a * b, ofWindow += a * a, ofTemplate += b * b;
            difference += m * m * (pixel - pivots[0] - tap) * (pixel - pivots[0] - tap);
        });
    }
    if (!std::isfinite(ofWindow))
        return NAN;
    const bool isDifference = method <= TM_SQDIFF_NORMED;
    const long double divisor = std::sqrt(ofWindow) * std::sqrt(ofTemplate);
    long double score = isDifference ? difference : product, scale = isDifference ? score : divisor;
    if (method % 2 == 1) {
        score = divisor > 0 ? score / divisor : isDifference;
        scale = divisor > 0 ? std::max(score, 1.0L) : 0;
    }
    // The score is a float.
    return {std::abs(score) > FLT_MAX ? double(score * INFINITY) : double(score),
            scale > 0 ? double(std::clamp<long double>(scale, 1e-33, DBL_MAX)) : 0};
}

Expected scoresOf(const Mat& image, const Mat& templ, const Mat& mask, int method) {
    return {image.size() - templ.size() + Size(1, 1), CV_32F,
            10.0 * double(templ.total()) * templ.channels(), [=](int x, int y, int /*channel*/) {
                return plainScore(image({{x, y}, templ.size()}), templ, mask, method);
            }};
}

/// A copy of a part of the image, with zeros for what is not finite.
Mat patchOf(const Mat& image, Size size, Spec& spec) {
    size = {std::min(size.width, image.cols), std::min(size.height, image.rows)};
    const Size room = image.size() - size;
    const Point corner = spec.isDrawn
                             ? Point{spec.choose(room.width + 1), spec.choose(room.height + 1)}
                             : Point(room / 3);
    Mat patch = image({corner, size}).clone(), values = patch.reshape(1);
    if (values.depth() >= CV_32F)
        values.setTo(0, ~(abs(values) < (values.depth() == CV_32F ? FLT_MAX : DBL_MAX)));
    return patch;
}

Mat maskOf(int masking, const Mat& templ) {
    if (masking == Unmasked)
        return {};
    if (masking == Disk)
        return getStructuringElement(MORPH_ELLIPSE, templ.size()) * 255;
    const int channels = masking == Weights ? 1 : templ.channels();
    Mat weights = max(noise(templ.size(), CV_32FC(channels)).reshape(1) / 100 - 0.5, 0);
    weights.at<float>(0) = 1;
    return weights.reshape(channels);
}

void match(Job& job, Spec& spec) {
    const int variant = spec.variant + spec.choose(6) + 6 * std::max(0, spec.choose(6) - 2);
    const int method = TM_CCOEFF_NORMED - variant % 6, masking = variant - variant % 6;
    const Mat image = job.inputs[0], templ = patchOf(image, spec.window, spec);
    const Mat mask = maskOf(masking, templ);
    job.description += format(", method %d%s", method, mask.empty() ? "" : ", masked");
    job.parameters = {templ};
    if (!mask.empty())
        job.parameters.push_back(mask);
    const auto callOf = [=](auto* function) {
        return [=](Arguments& a) {
            function(a.in[0], a.in[1], a.out[0], method, a.in.size() > 2 ? a.in[2] : _InputArray());
        };
    };
    job.call = callOf(cvx::matchTemplate);
    // Stock OpenCV cuts TM_SQDIFF_NORMED off at 1, is far from a small TM_SQDIFF, and gives 1 for a
    // flat template.
    if ((image.depth() == CV_8U || image.depth() == CV_32F) && !(spec.isDrawn && method <= 1) &&
        templ.total() >= 9)
        job.stock = callOf(cv::matchTemplate);
    job.bound = 1e-4;
    job.flops = spec.values() * std::min(2.0 * double(templ.total()), 400.0);
    job.reference = [=] { return std::vector{scoresOf(image, templ, mask, method)}; };
}

void bank(Job& job, Spec& spec) {
    const Mat image = job.inputs[0];
    const Mats templates{patchOf(image, spec.window, spec),
                         patchOf(image, {spec.window.height, spec.window.width}, spec)};
    job.call = [=](Arguments& a) {
        const auto& matcher = a.kept<TemplateMatcher>(templates, int(TM_CCOEFF_NORMED));
        withArray(a.in[0], [&](const auto& input) {
            using Array = std::decay_t<decltype(input)>;
            std::vector<Array> results;
            for (int i = 0; i < 2; ++i)
                if constexpr (std::is_same_v<Array, UMat>)
                    results.push_back(a.out[i].getUMatRef());
                else
                    results.push_back(a.out[i].getMatRef());
            matcher.applyBank(input, results);
            for (int i = 0; i < 2; ++i)
                a.out[i].assign(results[i]);
        });
    };
    job.bound = 1e-4;
    job.reference = [=] {
        return std::vector{scoresOf(image, templates[0], {}, TM_CCOEFF_NORMED),
                           scoresOf(image, templates[1], {}, TM_CCOEFF_NORMED)};
    };
}

/// Rows of x, y and the score, in whole pixels.
Mat plainPeaks(const Mat_<float>& scores, int count, double distance) {
    std::vector<Point3f> peaks, taken;
    for (int y = 0; y < scores.rows; ++y)
        for (int x = 0; x < scores.cols; ++x) {
            const Rect around = Rect(x - 1, y - 1, 3, 3) & Rect({}, scores.size());
            Point best = around.tl();
            for (int i = 0; i < around.area(); ++i)
                if (const Point at = around.tl() + Point(i % around.width, i / around.width);
                    scores(at) > scores(best))
                    best = at;
            if (best == Point(x, y))
                peaks.emplace_back(x, y, scores(best));
        }
    std::stable_sort(peaks.begin(), peaks.end(), [](auto a, auto b) { return a.z > b.z; });
    for (const Point3f& peak : peaks)
        if (int(taken.size()) < count && std::all_of(taken.begin(), taken.end(), [&](auto other) {
                return std::hypot(double(peak.x - other.x), double(peak.y - other.y)) >= distance;
            }))
            taken.push_back(peak);
    return Mat(int(taken.size()), 3, CV_32F, taken.data()).clone();
}

void peaks(Job& job, Spec& spec) {
    const int count = spec.between(1, 100, std::max(spec.variant, 1));
    const int distance = spec.between(1, 100, spec.window.width);
    job.description += format(", %d matches %d apart", count, distance);
    job.call = [=](Arguments& a) { bestMatches(a.in[0], a.out[0], TM_CCORR, count, distance); };
    job.bound = 1e-7;
    job.reference = [=, scores = job.inputs[0]] {
        const Mat_<float> whole = plainPeaks(scores, count, distance);
        // A position may be up to a pixel from that of its peak.
        return std::vector{Expected(whole.size(), CV_32F, 1, [=](int x, int y, int /*channel*/) {
            return Value(whole(y, x), x < 2 ? 1e7 : 1);
        })};
    };
}

}  // namespace

void matchingCases(Cases& cases) {
    const Size tiny(23, 14);
    Case& matches = cases.add("matching/matchTemplate", match, Input::Image, AnyWindow)
                        .check({tiny, CV_32F, {3, 2}}, InPlace)
                        .check({tiny, CV_8U, {4, 3}, -1, Disk}, KernelsOnly)
                        .check({tiny, CV_8U, {5, 5}}, KernelsOnly);
    for (const int type : {CV_8UC1, CV_32FC1, CV_16UC1, CV_8UC3})
        for (const int side : {8, 16, 32, 64, 128})
            for (const int masking : {Unmasked, Disk})
                matches.benchmark(format("matching/%s/k%d%s", typeToString(type).c_str() + 3, side,
                                         masking == Disk ? "-masked" : ""),
                                  {ultraHd, type, {side, side}, -1, masking});
    cases.add("matching/applyBank", bank, Input::Image, AnyWindow);
    Case& best = cases.add("matching/bestMatches", peaks, Input::Grey)
                     .only({CV_32F})
                     .check({tiny, CV_32F, {4, 4}, -1, 3});
    for (const int count : {1, 10, 100})
        best.benchmark(format("matching/best/n%d", count), {ultraHd, CV_32F, {32, 32}, -1, count});
}

}  // namespace cv::cvx::cases
