// The sweep's kinds of convolution.
#include "workloads/random_case.hpp"
#include "workloads/stock_convolution.hpp"

#include <opencv2/cvx.hpp>

namespace workloads {
namespace {

using cv::InputArray;
using cv::Mat;
using cv::OutputArray;
using cv::Size;

/// Ten 4K frames of three channels, and of one for the calls whose benchmarks have one.
constexpr double maxColourValues = 2.5e8, maxGreyValues = 8.3e7;
constexpr int maxSide = 200;
/// On a ROI or a device stock OpenCV multiplies by every tap, and more products take it seconds.
constexpr double maxStockProducts = 1e9;

/// A bell, as symmetric kernels have code of their own in stock OpenCV, or random weights.
Mat drawLine(int taps, bool isBell, cv::RNG& rng) {
    Mat line(taps, 1, CV_32F);
    rng.fill(line, cv::RNG::UNIFORM, 0.01, 1);
    return isBell ? cv::getGaussianKernel(taps, taps / 6.0, CV_32F) : line / cv::sum(line)[0];
}

/// Half are square.
Size drawSize(Workload& w, cv::RNG& rng) {
    const int width = logUniform(rng, 1, maxSide), height = logUniform(rng, 1, maxSide);
    const Size size(width, rng(2) ? width : height);
    w.description += cv::format(", kernel %d x %d", size.height, size.width);
    return size;
}

/// A bell, positive weights or, if it `mayBeSigned`, weights of both signs.
Mat drawKernel(Size size, bool mayBeSigned, cv::RNG& rng) {
    const unsigned form = rng(4);
    if (form == 0)
        return drawLine(size.height, true, rng) * drawLine(size.width, true, rng).t();
    Mat kernel(size, CV_32F);
    rng.fill(kernel, cv::RNG::UNIFORM, form == 1 && mayBeSigned ? -1 : 0.01, 1);
    return kernel / cv::norm(kernel, cv::NORM_L1);
}

/// Counts the work of `passes` correlations, and leaves stock OpenCV out where it takes seconds.
void countWork(Workload& w, double outputs, int taps, int passes = 1) {
    // A transform costs about as much as 100 taps, however large the kernel.
    w.flops = 2 * outputs * std::min(100, taps) * passes;
    if (outputs * taps * passes > maxStockProducts)
        w.stock = nullptr;
}

Mat flipped(const Mat& kernel) {
    Mat result;
    cv::flip(kernel, result, -1);
    return result;
}

auto stockFilter(const Mat& kernel, cv::Point anchor = {-1, -1}, int border = cv::BORDER_DEFAULT) {
    return [=](InputArray src, OutputArray dst, int ddepth) {
        // A larger kernel ends on the CPU anyway, after a failed build that prints every weight.
        if (src.isUMat() && kernel.total() * 8 > 65536) {
            Mat result;
            cv::filter2D(src.getMat(), result, ddepth, kernel, anchor, 0, border);
            return result.copyTo(dst);
        }
        cv::filter2D(src, dst, ddepth, kernel, anchor, 0, border);
    };
}

template <typename Filter>
Workload::Call inOwnDepth(const Filter& filter) {
    return withTemporaries([=](const auto& in, OutputArray out, auto* temporaries) {
        filterAnyDepth(in, out, in.depth(), temporaries, filter);
    });
}

void filter2D(Workload& w, Draw d) {
    const Mat kernel = drawKernel(drawSize(w, d.rng), true, d.rng);
    w.cvx = [=](InputArray in, OutputArray out) { cvx::filter2D(in, out, -1, kernel); };
    w.stock = inOwnDepth(stockFilter(kernel));
    w.bytes *= 2;
    countWork(w, d.values(), int(kernel.total()));
}

void sepFilter2D(Workload& w, Draw d) {
    const Size size = drawSize(w, d.rng);
    const bool isBell = d.rng(2);
    const Mat row = drawLine(size.width, isBell, d.rng);
    const Mat column = drawLine(size.height, isBell, d.rng);
    w.cvx = [=](InputArray in, OutputArray out) { cvx::sepFilter2D(in, out, -1, row, column); };
    w.stock = inOwnDepth([=](InputArray src, OutputArray dst, int ddepth) {
        cv::sepFilter2D(src, dst, ddepth, row, column);
    });
    w.bytes *= 2;
    countWork(w, d.values(), size.width + size.height);
}

/// Draws the mode, the border and the result's depth, and sets all of `w` but its call of cvx.
cvx::ConvolveOptions drawOptions(Workload& w, Draw& d, const Mat& kernel) {
    static const char* const modes[] = {"same", "full", "valid"};
    static const char* const borders[] = {"constant", "replicate", "reflect", "wrap", "reflect101"};
    cvx::ConvolveOptions options;
    options.mode = d.rng.uniform(0, 3);
    options.borderType = d.rng.uniform(0, 5);
    options.ddepth = d.rng.uniform(0, CV_64F + 1);
    // The aligned neighbour, whose sides are multiples of 16, must choose the same.
    const auto fits = [](int taps, int pixels) { return taps <= (pixels + 8) / 16 * 16 - 8; };
    if (options.mode == cvx::CONVOLVE_VALID &&
        !(fits(kernel.cols, d.cols) && fits(kernel.rows, d.rows)))
        options.mode = cvx::CONVOLVE_SAME;
    w.description += cv::format(", %s, %s, to %s", modes[options.mode], borders[options.borderType],
                                depthName(options.ddepth).c_str());

    const Size reach = kernel.size() - Size(1, 1), image(d.cols, d.rows);
    const Size outputs = options.mode == cvx::CONVOLVE_SAME   ? image
                         : options.mode == cvx::CONVOLVE_FULL ? image + reach
                                                              : image - reach;
    const cv::Point anchor = flippedCentre(kernel.size());
    const bool wraps = options.borderType == cv::BORDER_WRAP;
    const bool pads =
        options.mode == cvx::CONVOLVE_FULL || (wraps && options.mode == cvx::CONVOLVE_SAME);
    const auto filter =
        stockFilter(flipped(kernel), anchor, wraps ? cv::BORDER_CONSTANT : options.borderType);
    w.stock = withTemporaries([=](const auto& in, OutputArray out, auto* temporaries) {
        auto &padded = temporaries[2], &all = temporaries[3];
        const cv::Point before = options.mode == cvx::CONVOLVE_FULL ? cv::Point(reach) : anchor;
        const Size after = outputs + reach - image - Size(before);
        if (pads)
            cv::copyMakeBorder(in, padded, before.y, after.height, before.x, after.width,
                               options.borderType);
        filterAnyDepth(pads ? padded : in, all, options.ddepth, temporaries, filter);
        out.assign(all.size() == outputs ? all : all(cv::Rect(anchor, outputs)));
    });
    const double values = double(outputs.area()) * d.channels;
    w.bytes += values * CV_ELEM_SIZE1(options.ddepth);
    countWork(w, values, int(kernel.total()));
    return options;
}

void convolve(Workload& w, Draw d) {
    const Mat kernel = drawKernel(drawSize(w, d.rng), true, d.rng);
    const cvx::ConvolveOptions options = drawOptions(w, d, kernel);
    w.cvx = [=](InputArray in, OutputArray out) {
        cvx::convolve(in, out, options.ddepth, kernel, options.mode, options.borderType);
    };
}

void apply(Workload& w, Draw d) {
    const Mat kernel = drawKernel(drawSize(w, d.rng), true, d.rng);
    const cvx::Convolver convolver(kernel, drawOptions(w, d, kernel));
    w.cvx = [=](InputArray in, OutputArray out) { convolver.apply(in, out); };
}

void applyBank(Workload& w, Draw d) {
    const Size size = drawSize(w, d.rng);
    const int count = d.rng.uniform(2, 7);
    std::vector<Mat> kernels(count);
    for (Mat& kernel : kernels)
        kernel = drawKernel(size, true, d.rng);
    cvx::ConvolveOptions options;
    options.correlate = true;
    const cvx::Convolver bank(kernels, options);
    w.cvx = withTemporaries([=](const auto& in, OutputArray, auto* kept) {
        std::vector results(kept, kept + count);
        bank.applyBank(in, results);
        std::move(results.begin(), results.end(), kept);
    });
    w.stock = withTemporaries([=](const auto& in, OutputArray, auto* kept) {
        for (int i = 0; i < count; ++i)
            filterAnyDepth(in, kept[2 + i], in.depth(), kept, stockFilter(kernels[i]));
    });
    w.description += cv::format(", %d of them", count);
    w.bytes *= 1 + count;
    countWork(w, d.values(), size.area(), count);
}

/// Zero where pixels are missing, which `share` of them are: one by one, or in three discs.
Mat presenceMask(Size size, double share, bool inHoles, cv::RNG rng) {
    if (!inHoles) {
        Mat noise(size, CV_32F);
        rng.fill(noise, cv::RNG::UNIFORM, 0, 1);
        return noise >= share;
    }
    Mat mask(size, CV_8U, 255);
    for (int i = 0; i < 3; ++i) {
        const int x = int(rng.uniform(0.0, 1.0) * size.width);
        cv::circle(mask, {x, int(rng.uniform(0.0, 1.0) * size.height)},
                   int(std::sqrt(share * size.area() / 3 / CV_PI)), 0, cv::FILLED);
    }
    return mask;
}

/// Half of the floating-point images have NaNs for missing pixels, and all others a mask.
template <bool inHoles>
void aroundMissing(Workload& w, Draw d) {
    const Mat kernel = drawKernel(drawSize(w, d.rng), false, d.rng);
    const double share = d.rng.uniform(0.0, 1.0);
    const bool hasNans = d.rng(2) && d.depth >= CV_32F;
    const auto makeMask = [=] { return presenceMask({d.cols, d.rows}, share, inHoles, d.rng); };
    const Operand mask(makeMask);
    if (hasNans)
        w.makeInput = [=, make = w.makeInput] {
            return Mat(make()).setTo(cv::Scalar::all(NAN), ~makeMask());
        };
    cvx::ConvolveOptions options;
    options.correlate = options.skipMissing = true;
    w.cvx = [=](InputArray in, OutputArray out) {
        cvx::convolve(in, out, kernel, options, hasNans ? cv::_InputArray() : mask.like(in));
    };
    w.stock = withTemporaries([=](const auto& in, OutputArray out, auto* temporaries) {
        auto &values = temporaries[0], &known = temporaries[1], &presence = temporaries[2];
        auto &sums = temporaries[3], &coverages = temporaries[4];
        const int work = workDepth(d.depth, d.depth);
        if (hasNans)
            cv::compare(in, in, known, cv::CMP_EQ);
        const cv::_InputArray present = hasNans ? cv::_InputArray(known) : mask.like(in);
        values.create(in.size(), in.type());
        presence.create(in.size(), CV_MAKETYPE(work, d.channels));
        values.setTo(cv::Scalar::all(0));
        in.copyTo(values, present);
        if (hasNans)
            known.convertTo(presence, work, 1 / 255.0);
        else
            presence.setTo(cv::Scalar::all(0)).setTo(cv::Scalar::all(1), present);
        filterAnyDepth(values, sums, work, temporaries + 5, stockFilter(kernel));
        stockFilter(kernel)(presence, coverages, work);
        cv::divide(sums, coverages, out, 1, d.depth);
    });
    w.description += cv::format(", %.0f%% %s", 100 * share, hasNans ? "NaN" : "masked");
    w.bytes = 2 * w.bytes + (hasNans ? 0 : double(d.rows) * d.cols);
    countWork(w, d.values(), int(kernel.total()), 2);
}

void richardsonLucy(Workload& w, Draw d) {
    const Mat psf = drawKernel(drawSize(w, d.rng), false, d.rng);
    const int iterations = logUniform(d.rng, 1, 10), work = workDepth(d.depth, d.depth);
    w.cvx = [=](InputArray in, OutputArray out) {
        cvx::deconvolveRichardsonLucy(in, out, -1, psf, iterations);
    };
    w.stock = withTemporaries([=](const auto& in, OutputArray out, auto* temporaries) {
        stockDeconvolution(inDepth(in, work, temporaries[3]), psf, iterations, temporaries)
            .convertTo(out, d.depth);
    });
    w.description += cv::format(", %d iterations", iterations);
    // An iteration reads the image, and reads and writes an estimate and a ratio.
    w.bytes = w.bytes * (1 + iterations) + 4 * iterations * d.values() * CV_ELEM_SIZE1(work);
    countWork(w, d.values(), int(psf.total()), 2 * iterations);
}

const KindRegistration registration([] {
    return std::vector<Kind>{
        {"convolution/filter2D", Input::Image, maxColourValues, filter2D},
        {"convolution/sepFilter2D", Input::Image, maxColourValues, sepFilter2D},
        {"convolution/convolve", Input::Image, maxColourValues, convolve},
        {"convolution/apply", Input::Image, maxColourValues, apply},
        {"convolution/applyBank", Input::Image, maxGreyValues, applyBank},
        {"convolution/scattered", Input::Image, maxGreyValues, aroundMissing<false>},
        {"convolution/holes", Input::Image, maxGreyValues, aroundMissing<true>},
        {"convolution/richardsonLucy", Input::Image, maxGreyValues, richardsonLucy}};
});

}  // namespace
}  // namespace workloads
