#include "arrays/checks.hpp"
#include "arrays/dispatch.hpp"
#include "opencv2/cvx/median.hpp"
#include "ops/median/job.hpp"

namespace cv::cvx {
namespace median {
namespace {

constexpr int maxSide = 4095;

Mat1b checkedFootprint(InputArray footprint) {
    if (footprint.empty())
        runtime::refuse("footprint is empty; give one such as cv::getStructuringElement makes");
    runtime::requireMatrix(footprint, "footprint");
    if (footprint.channels() != 1)
        runtime::refuse(format("footprint has %d channels; give one, which serves all of src's",
                               footprint.channels()));
    if (std::max(footprint.rows(), footprint.cols()) > maxSide)
        runtime::refuse(format("footprint is %s; give at most %d rows and columns",
                               runtime::describe(footprint.size()).c_str(), maxSide));
    Mat1b isZero;
    compare(runtime::hostInput(footprint), Mat::zeros(footprint.size(), footprint.type()), isZero,
            CMP_EQ);
    if (size_t(countNonZero(isZero)) == isZero.total())
        runtime::refuse("footprint has only zeros; make the elements of the window non-zero");
    return Mat1b(~isZero & 1);
}

template <typename Array>
Job<Array> jobOf(InputArray src, InputArray mask, const Window& window, int borderType) {
    Job<Array> job{
        window, image::sourceOf<Array>(src, borderType), runtime::inputAs<Array>(mask), {}, {}};
    job.maskCorner = job.source.origin;
    job.source.origin -= Point(window.size() / 2);
    return job;
}

void filter(InputArray src, OutputArray dst, InputArray mask, const Window& window,
            int borderType) {
    image::checkImage(src, window.size());
    image::checkMask(mask, src.size());
    runtime::requireFits(dst, "dst", src.size(), src.type());
    runtime::dispatch(
        src.isUMat(), {dst},
        [&](const runtime::DeviceTraits& device) {
            Job<UMat> job = jobOf<UMat>(src, mask, window, borderType);
            const runtime::DeviceOutput output(dst, src.size(), src.type(),
                                               {job.source.image, job.mask});
            job.dst = output.array();
            const char* const algorithm = filterOnDevice(job, device);
            output.commit();
            return algorithm;
        },
        [&] {
            Job<Mat> job = jobOf<Mat>(src, mask, window, borderType);
            const runtime::HostOutput output(dst, src.size(), src.type(),
                                             {job.source.image, job.mask});
            job.dst = output.array();
            const char* const algorithm = filterOnCpu(job);
            job.source.image = job.mask = Mat();  // They may map `dst`.
            output.commit();
            return algorithm;
        });
}

}  // namespace
}  // namespace median

void medianBlur(InputArray src, OutputArray dst, int ksize) {
    if (ksize < 1 || ksize % 2 == 0 || ksize > median::maxSide)
        runtime::refuse(
            format("ksize is %d; give an odd number from 1 to %d", ksize, median::maxSide));
    // Across a single row or column, the border repeats all pixels alike.
    const bool isMatrix = !src.empty() && src.dims() <= 2;
    const Size window(isMatrix && src.cols() == 1 ? 1 : ksize,
                      isMatrix && src.rows() == 1 ? 1 : ksize);
    median::filter(src, dst, noArray(), {window, 50, false}, BORDER_REPLICATE | BORDER_ISOLATED);
}

void percentileFilter(InputArray src, OutputArray dst, InputArray footprint, double percent,
                      int borderType, bool skipMissing, InputArray mask) {
    if (!(percent >= 0 && percent <= 100))
        runtime::refuse(format("percent is %g; give a number from 0 to 100", percent));
    image::checkBorder(borderType);
    const Mat1b elements = median::checkedFootprint(footprint);
    const bool skips = !mask.empty() || (skipMissing && !src.empty() && src.depth() >= CV_32F);
    median::filter(src, dst, mask, {elements, percent, skips}, borderType);
}

}  // namespace cv::cvx
