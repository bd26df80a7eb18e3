#include <opencv2/cvx/convolution.hpp>

#include "convolution/folding.hpp"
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

/// A point spread function with a sum of 1, flipped and as it is.
struct Blur {
    Filter::Shared forward, adjoint;
};

std::shared_ptr<const Blur> blurOf(InputArray psf) {
    const Filter::Shared given = Filter::of(psf, "psf", false);
    if (!given->hasOneSign() || given->sum() <= 0)
        CV_Error(Error::StsBadArg,
                 "psf must have a positive weight and no negative one; clip it at zero");
    return given->prepared(formKey('L', {}), [&] {
        const Mat weights = given->weights() / given->sum();
        Mat flipped;
        flip(weights, flipped, -1);
        return Blur{std::make_shared<Filter>(flipped), std::make_shared<Filter>(weights)};
    });
}

}  // namespace

int deconvolveRichardsonLucy(InputArray src, OutputArray dst, int ddepth, InputArray psf,
                             int iterations, int borderType, const IterationCallback& progress) {
    const std::shared_ptr<const Blur> blur = blurOf(psf);
    const Size taps = blur->forward->size();
    checkImage(src, taps);
    checkDepth(ddepth);
    checkBorder(borderType);
    if (iterations < 1)
        CV_Error(Error::StsOutOfRange, format("iterations is %d; give 1 or more", iterations));

    const Point centre(taps.width / 2, taps.height / 2), last(taps.width - 1, taps.height - 1);
    const int border = borderType & ~BORDER_ISOLATED, channels = src.channels();
    const int dstDepth = ddepth < 0 ? src.depth() : CV_MAT_DEPTH(ddepth);
    const int work = workDepthOf(src.depth(), dstDepth, *blur->forward);
    const Size size = src.size();

    int done = 0;
    onBackend(src, [&](auto backend) {
        using Array = typename decltype(backend)::Array;
        const auto [estimate, ratio, correction] =
            backend.temporaries(size, CV_MAKETYPE(work, channels));
        Job<Array> forward{{estimate, centre - last, border}, {{blur->forward.get(), ratio}}, work};
        Job<Array> adjoint{{ratio, -centre, border}, {{blur->adjoint.get(), correction}}, work};
        const auto shorterForward = foldKernels(forward, /*isFinite=*/true);
        const auto shorterAdjoint = foldKernels(adjoint, /*isFinite=*/true);
        ConvolveAlgorithm algorithm = CONVOLVE_AUTO;
        {
            const auto observed = backend.input(src);
            backend.startEstimate(estimate);
            for (done = 0; done < iterations;) {
                // A flat image blurs to itself, unless a constant border darkens it.
                if (done == 0 && border != BORDER_CONSTANT)
                    backend.startEstimate(ratio);
                else
                    backend.correlate(forward, CONVOLVE_AUTO);
                backend.compareWithObserved(observed, ratio,
                                            done == 0 ? firstLimits : laterLimits(taps));
                algorithm = backend.correlate(adjoint, CONVOLVE_AUTO);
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
