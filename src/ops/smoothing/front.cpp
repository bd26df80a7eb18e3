// The public functions. Those with weights are convolutions; the others slide a window.
#include "opencv2/cvx/smoothing.hpp"

#include "arrays/checks.hpp"
#include "arrays/dispatch.hpp"
#include "base/lru_cache.hpp"
#include "opencv2/cvx/convolution.hpp"
#include "ops/smoothing/job.hpp"

#include <opencv2/imgproc.hpp>

#include <deque>

namespace cv::cvx {
namespace smoothing {
namespace {

using namespace image;
using runtime::refuse;

constexpr int longestSide = 32767;

void checkWindow(InputArray src, Size ksize, int borderType) {
    if (std::min(ksize.width, ksize.height) < 1 ||
        std::max(ksize.width, ksize.height) > longestSide)
        refuse(format("ksize is %d x %d; give each side from 1 to %d", ksize.width, ksize.height,
                      longestSide));
    checkImage(src, ksize);
    checkBorder(borderType);
}

/// Calls `run` on the path that serves `src`, with an empty array of that path's type, a list to
/// which it adds its outputs, and a function that runs a job.
template <typename Run>
void onPath(InputArray src, runtime::Outputs results, const Run& run) {
    runtime::dispatch(
        src.isUMat(), results,
        [&](const runtime::DeviceTraits& device) {
            std::deque<runtime::DeviceOutput> outputs;
            run(UMat(), outputs, [&](const auto& job) { runOnDevice(job, device); });
            for (const auto& output : outputs)
                output.commit();
            return "sliding";
        },
        [&] {
            std::deque<runtime::HostOutput> outputs;
            run(Mat(), outputs, [](const auto& job) { runOnCpu(job); });
            for (const auto& output : outputs)
                output.commit();
            return "sliding";
        });
}

/// The side of a Gaussian's window, as stock OpenCV chooses it.
int gaussianSide(int side, double sigma, int depth) {
    if (side > 0 || sigma <= 0)
        return side;
    const double wanted = sigma * (depth == CV_8U ? 6 : 8) + 1;
    if (wanted > longestSide)
        refuse(format("a sigma of %g needs a window of more than %d pixels; give a smaller one, or "
                      "a ksize",
                      sigma, longestSide));
    return cvRound(wanted) | 1;
}

/// OpenCV makes these in software arithmetic, which takes longer than a GPU takes to filter.
Mat gaussianWeights(int side, double sigma) {
    static auto& recent = *new runtime::LruCache<Mat>(16);
    return recent.get(format("%d %a", side, sigma), [&] {
        // The square of a smaller sigma underflows. All the weight is in the centre long before.
        return getGaussianKernel(side, sigma > 0 ? std::max(sigma, 0.01) : 0, CV_64F);
    });
}

void copyImage(InputArray src, OutputArray dst) {
    runtime::dispatch(
        src.isUMat(), {dst},
        [&](const runtime::DeviceTraits&) {
            const UMat pixels = runtime::deviceInput(src);
            const runtime::DeviceOutput output(dst, pixels.size(), pixels.type(), {pixels});
            pixels.copyTo(output.array());
            output.commit();
            return "copy";
        },
        [&] {
            const Mat pixels = runtime::hostInput(src);
            const runtime::HostOutput output(dst, pixels.size(), pixels.type(), {pixels});
            pixels.copyTo(output.array());
            output.commit();
            return "copy";
        });
}

void blurBytes(InputArray src, OutputArray dst, const Mat& row, const Mat& column, int borderType) {
    runtime::dispatch(false, {dst}, runtime::DevicePath(), [&] {
        Source<Mat> source = sourceOf<Mat>(src, borderType);
        source.origin -= Point(row.rows / 2, column.rows / 2);
        const runtime::HostOutput output(dst, src.size(), src.type(), {source.image});
        blurBytesOnCpu(source, row, column, output.array());
        output.commit();
        return "separable";
    });
}

/// Cuts the parents of two ROIs down to the margins that both have.
template <typename Array>
void keepCommonMargins(Source<Array>& a, Source<Array>& b) {
    const Rect common = Rect(-a.origin, a.image.size()) & Rect(-b.origin, b.image.size());
    for (Source<Array>* source : {&a, &b}) {
        source->image = source->image(common + source->origin);
        source->origin = -common.tl();
    }
}

/// `results` are the covariance and a mean for each of `images`.
void localMoments(const std::vector<_InputArray>& images, const std::vector<_OutputArray>& results,
                  const std::vector<const char*>& names, Size ksize, int ddepth, int borderType) {
    const _InputArray& src = images[0];
    checkWindow(src, ksize, borderType);
    if (ddepth != CV_32F && ddepth != CV_64F)
        refuse(format("ddepth is %d; give CV_32F or CV_64F", ddepth));
    const Size size = src.size();
    const int type = CV_MAKETYPE(ddepth, src.channels());
    for (size_t i = 0; i < results.size(); ++i) {
        const _OutputArray& result = results[i];
        runtime::requireFits(result, names[i], size, type);
        for (size_t j = 0; j < i; ++j)
            if (result.needed() && result.getObj() == results[j].getObj())
                refuse(format("%s and %s are one array; give each its own", names[j], names[i]));
    }
    onPath(src, results, [&](const auto& none, auto& outputs, const auto& run) {
        using Array = std::decay_t<decltype(none)>;
        Moments<Array> job{{}, ksize, {}, {}};
        for (const _InputArray& image : images)
            job.sources.push_back(sourceOf<Array>(image, borderType));
        const Array first = job.sources.front().image, second = job.sources.back().image;
        if (images.size() > 1)
            keepCommonMargins(job.sources[0], job.sources[1]);
        for (Source<Array>& source : job.sources)
            source.origin -= Point(ksize / 2);
        const auto arrayFor = [&](OutputArray result) {
            outputs.push_back({result, size, type, {first, second}});
            return outputs.back().array();
        };
        job.dst = arrayFor(results[0]);
        for (size_t i = 1; i < results.size(); ++i)
            job.means.push_back(results[i].needed() ? arrayFor(results[i]) : none);
        run(job);
    });
}

}  // namespace
}  // namespace smoothing

void boxFilter(InputArray src, OutputArray dst, int ddepth, Size ksize, Point anchor,
               bool normalize, int borderType) {
    using namespace smoothing;
    checkWindow(src, ksize, borderType);
    checkDepth(ddepth);
    anchor = checkedAnchor(anchor, ksize);
    const int divisor = normalize ? ksize.area() : 1;
    const int type = CV_MAKETYPE(ddepth < 0 ? src.depth() : CV_MAT_DEPTH(ddepth), src.channels());
    runtime::requireFits(dst, "dst", src.size(), type);

    // A few taps in registers are quicker still.
    constexpr int mostTaps = 25;
    if (ksize.area() <= mostTaps)
        return cvx::filter2D(src, dst, ddepth, Mat(ksize, CV_64F, Scalar(1.0 / divisor)), anchor, 0,
                             borderType);
    onPath(src, {dst}, [&](const auto& none, auto& outputs, const auto& run) {
        using Array = std::decay_t<decltype(none)>;
        Source<Array> source = sourceOf<Array>(src, borderType);
        source.origin -= anchor;
        outputs.push_back({dst, src.size(), type, {source.image}});
        run(Sums<Array>{source, ksize, divisor, outputs.back().array()});
    });
}

void blur(InputArray src, OutputArray dst, Size ksize, Point anchor, int borderType) {
    cvx::boxFilter(src, dst, -1, ksize, anchor, true, borderType);
}

void GaussianBlur(InputArray src, OutputArray dst, Size ksize, double sigmaX, double sigmaY,
                  int borderType) {
    using namespace smoothing;
    checkImage(src);
    if (!std::isfinite(sigmaX) || !std::isfinite(sigmaY))
        refuse("sigmaX and sigmaY must be finite; give 0 for one that follows from ksize");
    sigmaY = sigmaY > 0 ? sigmaY : sigmaX;
    const Size window(gaussianSide(ksize.width, sigmaX, src.depth()),
                      gaussianSide(ksize.height, sigmaY, src.depth()));
    if (window.width % 2 != 1 || window.height % 2 != 1)
        refuse(format("ksize is %d x %d; give each side an odd length, or 0 and a sigma above 0",
                      ksize.width, ksize.height));
    checkWindow(src, window, borderType);
    const Mat row = gaussianWeights(window.width, sigmaX),
              column = gaussianWeights(window.height, sigmaY);
    const Bell plan = planGaussian(window, src.depth(), src.isUMat());
    if (plan == Bell::Convolution)
        return cvx::sepFilter2D(src, dst, -1, row, column, {-1, -1}, 0, borderType);
    runtime::requireFits(dst, "dst", src.size(), src.type());
    plan == Bell::Copy ? copyImage(src, dst) : blurBytes(src, dst, row, column, borderType);
}

void localVariance(InputArray src, OutputArray variance, OutputArray mean, Size ksize, int ddepth,
                   int borderType) {
    smoothing::localMoments({src}, {variance, mean}, {"variance", "mean"}, ksize, ddepth,
                            borderType);
}

void localCovariance(InputArray src1, InputArray src2, OutputArray covariance, OutputArray mean1,
                     OutputArray mean2, Size ksize, int ddepth, int borderType) {
    runtime::requireMatrix(src1, "src1");
    runtime::requireMatrix(src2, "src2");
    if (src1.size() != src2.size() || src1.type() != src2.type())
        runtime::refuse("src1 and src2 must have one size and type; convert or crop one of them");
    smoothing::localMoments({src1, src2}, {covariance, mean1, mean2},
                            {"covariance", "mean1", "mean2"}, ksize, ddepth, borderType);
}

}  // namespace cv::cvx
