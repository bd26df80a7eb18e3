// Launches the steps around a correlation that leaves missing pixels out.
#include "convolution/missing.hpp"
#include "convolution/opencl.hpp"
#include "convolution/opencl_launch.hpp"
#include "runtime/dispatch.hpp"

namespace cv::cvx::convolution {
namespace {

using ocl::Grid;

// The twins of those in kernels/convolution/missing.cl.
constexpr int run = 8, tileCols = 32, tileRuns = 2;

/// Its products with pixels from 1e-13 on keep all digits of a float.
constexpr double leastDeviceWeight = 1e-25;

/// An item for each element of `runs` rows, in rows that any group size divides.
Size gridOf(int width, int runs) {
    return {int(alignSize(width, 64)), runs};
}

}  // namespace

ConvolveAlgorithm DeviceBackend::correlateAroundMissing(const Job<UMat>& job,
                                                        const Mask<UMat>& mask,
                                                        ConvolveAlgorithm forced) const {
    const Source<UMat>& source = job.source;
    const bool needsDoubles = !hasSafeWeights(job, leastDeviceWeight);
    if (needsDoubles && !device_.fp64)
        runtime::decline("the device has no fp64, which missing pixels need under weights of both "
                         "signs or below 1e-25");
    if (needsDoubles && forced == CONVOLVE_TENSOR)
        forced = CONVOLVE_DIRECT;
    const int work =
        needsDoubles ? CV_64F : depthAroundMissing(job.problem(), forced, device_, tuning_);
    const int channels = source.image.channels(), dstDepth = job.targets.front().dst.depth();
    const Size size = job.outputSize(), kernel = job.kernelSize();
    const Size padded = size + kernel - Size(1, 1);
    const int runs = divUp(padded.height, run);
    runtime::Defines defines = pixelDefines(source.image.depth(), dstDepth, work, device_);
    defines.set("ON_CPU", device_.isCpu);
    const auto kernelCalled = [&](const char* name) {
        return runtime::builtinKernel("convolution/missing.cl", name, defines);
    };

    std::list<runtime::Scratch> memory;
    const auto temporary = [&](Size of) {
        const Size inRuns(of.width, int(alignSize(of.height, run)));
        return alignedImage(memory, inRuns, CV_MAKETYPE(work, channels)).rowRange(0, of.height);
    };
    const UMat values = temporary(padded), presence = temporary(padded);
    const UMat sums = temporary(size), coverages = temporary(size);
    const runtime::Scratch bits(values.step1() * runs);
    kernelCalled("splitMissing")
        .run(gridOf(int(values.step1()), runs), reads(source.image), Layout(source, values, {1, 1}),
             reads(mask.image.empty() ? source.image : mask.image), int64(mask.image.offset),
             int64(mask.image.step[0]),
             Vec4i(mask.corner.x, mask.corner.y, mask.image.cols, mask.image.rows), writes(values),
             writes(presence), bits.arg());

    ConvolveAlgorithm algorithm = forced;
    for (const Target<UMat>& target : job.targets) {
        const Filter& filter = *target.filter;
        algorithm = correlate({{values, {}}, {{&filter, sums}}, work}, forced);
        correlate({{presence, {}}, {{&filter, coverages}}, work}, algorithm);
        const double least = leastCoverage(filter, algorithm, work, job.workDepth);
        const Layout layout({values, {}}, target.dst, kernel);
        const WorkScalar scale(filter.sum(), work), limit(least, work), delta(job.delta, work);
        kernelCalled("renormalise")
            .run(gridOf(widthOf(sums), divUp(size.height, run)), writes(target.dst), layout,
                 reads(sums), reads(coverages), int(sums.step1()), limit.arg(), scale.arg(),
                 delta.arg());
        if (least > 0)
            kernelCalled("sumAnew").run(
                Grid::ofGroups({size_t(channels) * divUp(size.width, tileCols) *
                                divUp(size.height, tileRuns * run)},
                               {size_t(tileCols) * tileRuns}),
                writes(target.dst), layout, reads(values), bits.arg(),
                reads(*deviceWeights(filter, work)), reads(coverages), int(sums.step1()),
                limit.arg(), scale.arg(), delta.arg());
    }
    return algorithm;
}

}  // namespace cv::cvx::convolution
