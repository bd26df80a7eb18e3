#include <opencv2/cvx/convolution.hpp>

#include "convolution/request.hpp"

namespace cv::cvx {
namespace {

using namespace convolution;

/// The flat first estimate blurs to 1, except where a constant border darkens it.
constexpr RatioLimits firstLimits{1e-4, 0, 0};

/// A point of light that is blurred twice keeps at least 1 / taps of its peak, so a far larger
/// ratio comes from rounding error in a dark area.
RatioLimits laterLimits(Size psf) {
    return {FLT_MIN, 1 / (16.0 * psf.width * psf.height), 1};
}

Mat normalisedPsf(InputArray psf) {
    const Filter::Shared given = Filter::of(psf, "psf", false);
    double least = 0;
    minMaxIdx(given->weights(), &least);
    if (least < 0 || given->sum() == 0)
        CV_Error(Error::StsBadArg,
                 "psf must have a positive weight and no negative one; clip it at zero");
    return given->weights() / given->sum();
}

}  // namespace

int deconvolveRichardsonLucy(InputArray src, OutputArray dst, int ddepth, InputArray psf,
                             int iterations, int borderType, const IterationCallback& progress) {
    const Mat weights = normalisedPsf(psf);
    checkImage(src, weights.size());
    checkDepth(ddepth);
    checkBorder(borderType);
    if (iterations < 1)
        CV_Error(Error::StsOutOfRange, format("iterations is %d; give 1 or more", iterations));

    const Filter::Shared blur = Filter::of(weights, "psf", true);
    const Filter::Shared adjoint = Filter::of(weights, "psf", false);
    const Point centre(weights.cols / 2, weights.rows / 2),
        last(weights.cols - 1, weights.rows - 1);
    const int border = borderType & ~BORDER_ISOLATED, channels = src.channels();
    const int dstDepth = ddepth < 0 ? src.depth() : CV_MAT_DEPTH(ddepth);
    const int work = workDepthOf(src.depth(), dstDepth, *blur);
    const Size size = src.size();

    int done = 0;
    onBackend(src, [&](auto backend) {
        const auto temporary = [&] { return backend.temporary(size, CV_MAKETYPE(work, channels)); };
        const auto estimate = temporary(), ratio = temporary(), correction = temporary();
        ConvolveAlgorithm algorithm = CONVOLVE_AUTO;
        {
            const auto observed = backend.input(src);
            backend.startEstimate(estimate);
            for (done = 0; done < iterations;) {
                algorithm = backend.correlate(
                    {{estimate, centre - last, border}, {{blur.get(), ratio}}, work},
                    CONVOLVE_AUTO);
                backend.compareWithObserved(observed, ratio,
                                            done == 0 ? firstLimits : laterLimits(weights.size()));
                backend.correlate({{ratio, -centre, border}, {{adjoint.get(), correction}}, work},
                                  CONVOLVE_AUTO);
                backend.correctEstimate(estimate, correction);
                ++done;
                if (progress) {
                    backend.finish();
                    try {
                        if (!progress(done))
                            break;
                    } catch (...) {
                        // The caller's own error must not pass for a failure of the device.
                        runtime::forbidFallback();
                        throw;
                    }
                }
            }
        }
        const typename decltype(backend)::Output output(dst, size, CV_MAKETYPE(dstDepth, channels),
                                                        {});
        backend.correlate({{estimate, {}}, {{&Filter::unit(), output.array()}}, work},
                          CONVOLVE_DIRECT);
        output.commit();
        return std::string(nameOf(algorithm));
    });
    return done;
}

}  // namespace cv::cvx
