// Launches the kernels of kernels/smoothing.
#include "image/ring_launch.hpp"
#include "image/sliding.hpp"
#include "ops/smoothing/job.hpp"

namespace cv::cvx::smoothing {

using namespace image;

void runOnDevice(const Sums<UMat>& job, const runtime::DeviceTraits& device) {
    const int srcDepth = job.source.image.depth(), dstDepth = job.dst.depth();
    const bool sumsIntegers = srcDepth < CV_32F && (job.exceedsFloatIntegers() ||
                                                    workDepthOf(srcDepth, dstDepth) == CV_64F);
    // Floats would come near the error bound in such a window.
    const bool prefersDoubles = device.fp64 && job.window.width + job.window.height > 2048;
    const int work = sumsIntegers     ? (dstDepth == CV_64F ? CV_64F : CV_32F)
                     : prefersDoubles ? CV_64F
                                      : workDepthOf(srcDepth, dstDepth);
    const size_t bytes = sumsIntegers ? sizeof(int64) : CV_ELEM_SIZE1(work);
    runtime::Defines defines = pixelDefines(srcDepth, dstDepth, work, device);
    defines.set("INTEGER_SUMS", sumsIntegers);
    const auto run = [&](const auto& method, const char* file) {
        method.run(file, defines, reads(job.source.image), writes(job.dst),
                   Layout(job.source, job.dst, job.window), WorkScalar(job.weight(), work).arg(),
                   WorkScalar(job.scale(), work).arg(), job.divisor);
    };
    if (device.isCpu) {
        const double largestColumn =
            std::ldexp(job.window.height, 8 * int(job.source.image.elemSize1()));
        const bool runsDown = sumsIntegers || (srcDepth < CV_32F && largestColumn <= 0x1p24);
        defines.set("RUNS_DOWN", runsDown);
        return run(DeviceRing(ringOfSums(job.window, !runsDown), job.dst, bytes, device),
                   "smoothing/box_serial.cl");
    }
    requireShortStep(job.source.image);
    run(SlidingWindow(job.dst, job.window, {bytes, job.fitsFloatIntegers()}, device),
        "smoothing/box.cl");
}

void runOnDevice(const Moments<UMat>& job, const runtime::DeviceTraits& device) {
    const UMat &first = job.sources.front().image, &second = job.sources.back().image;
    requireShortStep(first);
    requireShortStep(second);
    const auto offsetOf = [](const UMat& array) { return int64(array.offset / array.elemSize1()); };
    struct {
        int64 secondOffset, secondStep, meanOffset[2], meanStep[2];
    } places{offsetOf(second), int64(second.step1()), {}, {}};
    UMat means[] = {job.dst, job.dst};
    const int images = int(job.sources.size()), work = job.workDepth();
    for (int i = 0; i < images; ++i)
        if (!job.means[i].empty()) {
            means[i] = job.means[i];
            places.meanOffset[i] = offsetOf(means[i]);
            places.meanStep[i] = int64(means[i].step1());
        }
    SlidingWindow(job.dst, job.window, {size_t(2 + 2 * images) * CV_ELEM_SIZE1(work)}, device)
        .run("smoothing/moments.cl",
             pixelDefines(first.depth(), job.dst.depth(), work, device).set("IMAGES", images),
             reads(first), reads(second), writes(job.dst), writes(means[0]), writes(means[1]),
             Layout(job.sources.front(), job.dst, job.window), places);
}

}  // namespace cv::cvx::smoothing
