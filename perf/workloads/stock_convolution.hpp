// The convolutions that stock OpenCV lacks, from as few of its calls as give the same result.
#pragma once

#include <opencv2/core/ocl.hpp>
#include <opencv2/imgproc.hpp>

#include <array>
#include <map>
#include <memory>

namespace workloads {

/// Calls `run` with the input and temporaries of its kind. They are kept for each device, so that
/// a repeated call allocates nothing.
template <typename Run>
auto withTemporaries(Run run) {
    struct Kept {
        std::array<cv::Mat, 8> host;
        std::map<void*, std::array<cv::UMat, 8>> devices;
    };
    return [run, kept = std::make_shared<Kept>()](cv::InputArray in, cv::OutputArray out) {
        if (in.isUMat())
            run(in.getUMat(), out, kept->devices[cv::ocl::Context::getDefault().ptr()].data());
        else
            run(in.getMat(), out, kept->host.data());
    };
}

/// `image`, or `temporary` with its values in `depth`.
template <typename Array>
const Array& inDepth(const Array& image, int depth, Array& temporary) {
    if (image.depth() == depth)
        return image;
    image.convertTo(temporary, depth);
    return temporary;
}

/// The floating-point depth that holds both.
inline int workDepth(int first, int second) {
    const auto isWide = [](int depth) { return depth == CV_32S || depth == CV_64F; };
    return isWide(first) || isWide(second) ? CV_64F : CV_32F;
}

/// Calls `filter(src, dst, ddepth)`, with conversions around it if stock filters refuse the depths.
/// Uses two temporaries.
template <typename Array, typename Filter>
void filterAnyDepth(const Array& src, cv::OutputArray dst, int ddepth, Array* temporaries,
                    const Filter& filter) {
    const int depth = src.depth(), work = workDepth(depth, ddepth);
    const bool takesSource =
        depth != CV_8S && depth != CV_32S && (depth != CV_32F || work == depth);
    const Array& source = takesSource ? src : inDepth(src, work, temporaries[0]);
    if (ddepth == work || ddepth == source.depth() ||
        (depth == CV_8U && (ddepth == CV_16U || ddepth == CV_16S)))
        return filter(source, dst, ddepth);
    filter(source, temporaries[1], work);
    temporaries[1].convertTo(dst, ddepth);
}

/// The tap of a flipped kernel that lies on the output of a convolution.
inline cv::Point flippedCentre(cv::Size kernel) {
    return {(kernel.width - 1) / 2, (kernel.height - 1) / 2};
}

/// Richardson-Lucy in the depth of `observed`. Uses three temporaries.
template <typename Array>
const Array& stockDeconvolution(const Array& observed, const cv::Mat& psf, int iterations,
                                Array* temporaries) {
    Array &estimate = temporaries[0], &ratio = temporaries[1], &correction = temporaries[2];
    cv::Mat flipped;
    cv::flip(psf, flipped, -1);
    estimate.create(observed.size(), observed.type());
    estimate.setTo(cv::Scalar::all(1));
    for (int i = 0; i < iterations; ++i) {
        cv::filter2D(estimate, ratio, -1, flipped, flippedCentre(psf.size()), 0,
                     cv::BORDER_REFLECT);
        cv::divide(observed, ratio, ratio);
        cv::filter2D(ratio, correction, -1, psf, {-1, -1}, 0, cv::BORDER_REFLECT);
        cv::multiply(estimate, correction, estimate);
    }
    return estimate;
}

}  // namespace workloads
