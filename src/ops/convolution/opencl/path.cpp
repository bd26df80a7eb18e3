#include "ops/convolution/opencl/path.hpp"

#include "arrays/dispatch.hpp"
#include "device/selection.hpp"
#include "image/ring_launch.hpp"
#include "image/sliding.hpp"
#include "ops/convolution/opencl/launch.hpp"

namespace cv::cvx::convolution {
namespace {

using runtime::builtinKernel;
using runtime::DeviceTraits;

/// Runs a kernel of lucy.cl.
template <typename... Args>
void runLucy(const char* name, const UMat& src, const UMat& dst, int workDepth,
             const DeviceTraits& device, const Args&... args) {
    // An item for every four elements of a row, in rows that any group size divides.
    const int stride = int(alignSize(divUp(widthOf(dst), 4), 64));
    runtime::runInParts(builtinKernel("convolution/lucy.cl", name,
                                      pixelDefines(src.depth(), dst.depth(), workDepth, device)),
                        Size(stride, dst.rows), elementOperations * elementsOf(dst), device,
                        reads(src), writes(dst), Layout({src, {}}, dst, {1, 1}), stride, args...);
}

struct Plan {
    std::optional<ConvolveAlgorithm> algorithm;
    std::optional<FftTile> fft;
    DeviceTraits device;  ///< Kept so that no other choices get their address, which is in the key.
};

/// The device waits while the FFT's tiles are weighed, so the filter keeps the plan.
Plan planOf(const Filter& filter, const Problem& problem, ConvolveAlgorithm forced,
            const DeviceTraits& device, const Tuning& tuning) {
    const auto make = [&] {
        const auto algorithm = planOnDevice(problem, forced, device, tuning);
        return Plan{algorithm,
                    algorithm == CONVOLVE_FFT ? planFft(problem, device, tuning).first
                                              : std::nullopt,
                    device};
    };
    if (int64(problem.kernel.width) * problem.kernel.height <= maxTapsWithoutPlanning)
        return make();
    std::string key = formKey('p', {forced});
    key.reserve(256);
    std::apply(
        [&](const auto&... fields) {
            // NOLINTNEXTLINE(bugprone-sizeof-expression): an address is part of the key
            (key.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
        },
        std::tuple_cat(problem.tied(), device.tied()));
    return *filter.prepared(key, make);
}

void correlateInOnePass(const Job<UMat>& job, const DeviceTraits& device) {
    const Size taps = job.kernelSize();
    requireShortStep(job.source.image);
    for (const Target<UMat>& target : job.targets) {
        const Filter& filter = *target.filter;
        const auto weights = filter.prepared("factors", [&] {
            // The column comes first here, so it needs the gain near 1 that the row has.
            const double gain = filter.column().roundedGain();
            Mat both;
            hconcat(filter.row().weights() * gain, filter.column().weights().t() / gain, both);
            return Mat_<float>(both);
        });
        SlidingWindow(target.dst, taps, {sizeof(float)}, device)
            .run("convolution/separable.cl",
                 pixelDefines(job.source.image.depth(), target.dst.depth(), CV_32F, device)
                     .set("TAPS_ACROSS", taps.width)
                     .set("TAPS_DOWN", taps.height),
                 reads(job.source.image), writes(target.dst), Layout(job.source, target.dst, taps),
                 bytesArg(*weights), float(job.delta));
    }
}

void correlateInRing(const Job<UMat>& job, bool separably, const DeviceTraits& device) {
    const Size taps = job.kernelSize();
    std::vector<Ring::Lookups> merges;
    for (const Size pass :
         separably ? std::vector<Size>{{taps.width, 1}, {1, taps.height}} : std::vector{taps}) {
        const int line = int(merges.size());
        Ring::Lookups& lookups = merges.emplace_back();
        for (int i = 0; i < pass.area(); ++i)
            lookups.push_back({line, {i % pass.width, i / pass.width}});
    }
    const DeviceRing ring({taps, std::move(merges)}, job.targets.front().dst,
                          CV_ELEM_SIZE1(job.workDepth), device);
    for (const Target<UMat>& target : job.targets) {
        const Filter& filter = *target.filter;
        const auto factors = [&] {
            Mat both;
            hconcat(filter.row().weights(), filter.column().weights().t(), both);
            both.convertTo(both, job.workDepth);
            return runtime::deviceInput(both);
        };
        const auto weights = separably ? filter.prepared(deviceKey('g', {job.workDepth}), factors)
                                       : deviceWeights(filter, job.workDepth);
        ring.run("convolution/ring.cl",
                 pixelDefines(job.source.image.depth(), target.dst.depth(), job.workDepth, device),
                 reads(job.source.image), writes(target.dst), Layout(job.source, target.dst, taps),
                 reads(*weights), WorkScalar(job.delta, job.workDepth).arg());
    }
}

void correlateSeparable(const Job<UMat>& job, const DeviceTraits& device, const Tuning& tuning) {
    if (separatesInOnePass(job.problem(), device))
        return correlateInOnePass(job, device);
    const Size size = job.problem().rowPass().output;
    std::list<runtime::Scratch> memory;
    const UMat rows =
        alignedImage(memory, size, CV_MAKETYPE(job.workDepth, job.source.image.channels()));
    for (const Target<UMat>& target : job.targets)
        for (const Job<UMat>& pass :
             {Job<UMat>{job.source, {{&target.filter->row(), rows}}, job.workDepth},
              Job<UMat>{{rows, {}},
                        {{&target.filter->column(), target.dst}},
                        job.workDepth,
                        job.delta}}) {
            Problem problem = alignedProblem(pass);
            problem.demands = {};  // The work depth meets those of the whole.
            correlateDirect(pass, directTile(problem, device, tuning), device);
        }
}

}  // namespace

std::string deviceKey(char form, std::initializer_list<int> parameters) {
    // A form that kernels compute is ready only for later work on the same queue.
    const void* const place[] = {&runtime::requireDevice(), runtime::activeQueue().ptr()};
    return formKey(form, parameters).append(reinterpret_cast<const char*>(place), sizeof place);
}

std::shared_ptr<const UMat> deviceWeights(const Filter& filter, int workDepth) {
    return filter.prepared(deviceKey('w', {workDepth}), [&] {
        Mat weights;
        filter.weights().convertTo(weights, workDepth);
        return runtime::deviceInput(weights);
    });
}

Problem alignedProblem(const Job<UMat>& job) {
    Problem problem = job.problem();
    problem.srcAlignment = alignmentOf(job.source.image.step, job.source.image);
    size_t dstBytes = 0;
    for (const Target<UMat>& target : job.targets)
        dstBytes |= target.dst.step | target.dst.offset;
    problem.dstAlignment = alignmentOf(dstBytes, job.targets.front().dst);
    return problem;
}

UMat DeviceBackend::temporary(Size size, int type) {
    return alignedImage(temporaries_, size, type);
}

ConvolveAlgorithm DeviceBackend::correlate(const Job<UMat>& job, ConvolveAlgorithm forced) const {
    if (job.workDepth == CV_32F && device_.fp64 && job.demands().exceedsFloats)
        return correlate({job.source, job.targets, CV_64F, job.delta, job.tolerance}, forced);
    const Problem problem = alignedProblem(job);
    const Plan plan = planOf(*job.targets.front().filter, problem, forced, device_, tuning_);
    const std::optional<ConvolveAlgorithm>& algorithm = plan.algorithm;
    if (!algorithm)
        runtime::decline(format("the device's work groups and local memory are too small for the "
                                "%s algorithm with a kernel of %d x %d",
                                nameOf(forced == CONVOLVE_AUTO ? CONVOLVE_FFT : forced),
                                problem.kernel.width, problem.kernel.height));
    if (slidesRing(problem, *algorithm, device_))
        correlateInRing(job, algorithm == CONVOLVE_SEPARABLE, device_);
    else if (algorithm == CONVOLVE_SEPARABLE)
        correlateSeparable(job, device_, tuning_);
    else if (algorithm == CONVOLVE_TENSOR)
        correlateTensor(job, *tensorTile(problem, device_, tuning_), device_);
    else if (algorithm == CONVOLVE_FFT)
        correlateFft(job, *plan.fft, device_);
    else
        correlateDirect(job, directTile(problem, device_, tuning_), device_);
    return *algorithm;
}

void DeviceBackend::markKnown(const UMat& observed, const UMat& known, bool isAll) const {
    runLucy("markKnown", observed, known, known.depth(), device_, int(!isAll));
}

void DeviceBackend::compareWithObserved(const UMat& observed, const UMat& blurred,
                                        const RatioLimits& limits) const {
    const int work = blurred.depth();
    runLucy("compareWithObserved", observed, blurred, work, device_,
            WorkScalar(limits.leastBlurred, work).arg(), WorkScalar(limits.leastShare, work).arg(),
            WorkScalar(limits.unknownRatio, work).arg());
}

void DeviceBackend::correctEstimate(const UMat& estimate, const UMat& correction,
                                    const UMat& shares, Update update) const {
    const int work = estimate.depth();
    runLucy("correctEstimate", correction, estimate, work, device_, reads(shares),
            int(update.multiplies), WorkScalar(update.leastShare, work).arg());
}

void DeviceBackend::storeEstimate(const UMat& estimate, const UMat& dst) const {
    runLucy("storeEstimate", estimate, dst, estimate.depth(), device_);
}

}  // namespace cv::cvx::convolution
