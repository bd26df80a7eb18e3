#include "device/execution.hpp"
#include "image/counts.hpp"
#include "ops/threshold/paths.hpp"

namespace cv::cvx::levels {
namespace {

using namespace image;
using namespace runtime;

/// Arrays without gaps are taken as one row, so that an odd width costs no alignment.
Size walkedSize(const UMat& first, const UMat& second) {
    const bool isJoined = first.isContinuous() && (second.empty() || second.isContinuous());
    return isJoined ? Size(int(first.total()), 1) : first.size();
}

/// The kernels of count.cl.
class Counter {
public:
    Counter(const UMat& src, int bins, bool selects, const DeviceTraits& device)
        : src_(src), device_(device), bins_(bins),
          group_(device.isCpu ? 1 : int(device.groupSizeFor(256))),
          chunk_(device.isCpu ? 128 : int(16 / src.elemSize1())) {
        defines_.set("DEPTH", src.depth()).set("GROUP", group_).set("CHUNK", chunk_);
        defines_.set("SELECTS", selects).set("BINS", bins);
        defines_.set("KEEPS_APART", device.isCpu && !selects);
    }

    int group() const { return group_; }
    ocl::Kernel kernel(const char* name) const {
        return builtinKernel("threshold/count.cl", name, defines_);
    }

    /// The twin of the struct in count.cl.
    struct Walk {
        int cols, rows, channels, across, share, shift;

        int groups() const { return divUp(across * rows, share); }
    };

    Walk walkOf(const UMat& mask, int planes, int shift) const {
        const Size size = walkedSize(src_, mask);
        const int across = divUp(size.width, chunk_);
        const int chunks = across * size.height,
                  groups = divUp((device_.isCpu ? 1 : 4) * device_.computeUnits, planes);
        // Enough to repay a group's bins, and for a GPU few enough that its items stay short.
        const int ofItem = std::clamp(divUp(divUp(chunks, groups), group_),
                                      device_.isCpu ? std::max(1 << 9, bins_ / 16) : 2,
                                      device_.isCpu ? 1 << 17 : 256);
        return {size.width, size.height, src_.channels(), across, ofItem * group_, shift};
    }

    void count(const UMat& mask, int planes, int shift, const Scratch& counts) const {
        const Walk walk = walkOf(mask, planes, shift);
        runInParts(
            kernel("countKeys"),
            ocl::Grid::ofGroups({size_t(walk.groups()), size_t(planes)}, {size_t(group_), 1}),
            elementOperations * double(src_.total()) * planes, device_, reads(src_), Plane(src_),
            reads(mask), Plane(mask), walk, counts.arg());
    }

private:
    const UMat& src_;
    const DeviceTraits& device_;
    int bins_, group_, chunk_;
    Defines defines_;
};

}  // namespace

void apply(const UMat& src, const Rule& rule, OutputArray dst, const DeviceTraits& device) {
    if (src.depth() == CV_64F && !device.fp64)
        decline("the device has no double precision, which CV_64F images need");
    const DeviceOutput output(dst, src.size(), src.type(), {src});
    const int bytes = int(src.elemSize1()), lanes = device.isCpu ? 16 : 16 / bytes;
    const int vectors = device.isCpu ? 64 : 1;
    const Defines defines =
        Defines().set("T", depthName(src.depth())).set("LANES", lanes).set("VECTORS", vectors);
    const Size size = walkedSize(src, output.array());
    const int width = size.width * src.channels();
    runItems(builtinKernel("threshold/apply.cl", "applyThreshold", defines),
             size_t(divUp(width, lanes * vectors)) * size.height,
             int(device.groupSizeFor(device.isCpu ? 16 : 256)), elementsOf(src), device, reads(src),
             Plane(src), writes(output.array()), Plane(output.array()), width, size.height,
             bytesArg(rule.values), rule.flags);
    output.commit();
}

Histogram histogramOf(const UMat& src, const DeviceTraits& device) {
    const int values = 1 << (8 * src.elemSize());
    int bins = values;
    while (bins > 256 && 5 * size_t(bins) > device.localMemory)
        bins /= 2;
    const Counter counter(src, bins, false, device);
    const int copies = device.isCpu ? counter.walkOf({}, values / bins, 0).groups() : 1;
    const Scratch counts(sizeof(int) * values * copies);
    if (!device.isCpu)
        clearCounts(counts, values, device);
    counter.count({}, values / bins, 0, counts);
    const Mat_<int> parts = readCounts(counts, 0, values * copies);
    Histogram total(parts[0], parts[0] + values);
    for (int copy = 1; copy < copies; ++copy)
        std::transform(total.begin(), total.end(), &parts(copy * values), total.begin(),
                       std::plus());
    return total;
}

void select(const UMat& src, const UMat& mask, const std::vector<double>& quantiles,
            OutputArray values, const DeviceTraits& device) {
    // The sizes in count.cl.
    constexpr int atOnce = 4, bins = 2 * atOnce * 256, selectionWords = bins + 8 * atOnce;
    const int channels = src.channels(), wanted = int(quantiles.size());
    const int firstShift = 8 * int(src.elemSize1()) - 8;
    const Counter counter(src, bins, true, device);
    const Scratch selections(sizeof(int) * selectionWords * channels);
    std::optional<DeviceOutput> output;
    for (int first = 0; first < wanted; first += atOnce) {
        const int count = std::min(atOnce, wanted - first);
        Vec4d batch = Vec4d::all(quantiles[first]);
        std::copy_n(&quantiles[first], count, batch.val);
        clearCounts(selections, size_t(selectionWords) * channels, device);
        for (int shift = firstShift; shift >= 0; shift -= 8) {
            counter.count(mask, channels, shift, selections);
            if (!output && !mask.empty() && !countNonZero(readCounts(selections, 0, bins)))
                refuseEmptyMask();
            if (!output)
                output.emplace(values, Size(channels, wanted), CV_64F,
                               std::initializer_list<UMat>{src, mask});
            counter.kernel("selectBytes")
                .run(size_t(channels) * counter.group(), selections.arg(), shift,
                     WorkScalar::valueArg(batch.val, sizeof batch), first, count,
                     writes(output->array()), Plane(output->array()));
        }
    }
    output->commit();
}

}  // namespace cv::cvx::levels
