// The tiles and the costs of sums on a device, and the choice between those and the FFT.
#include "ops/convolution/costs.hpp"

namespace cv::cvx::convolution {
namespace {

using runtime::DeviceTraits;

/// Every device takes 1024 bytes of arguments, of which the weights may have these.
constexpr size_t maxWeightBytes = 768;

constexpr int maxChunk = 16, minRun = 4;
/// A compute unit of a GPU waits on fewer work items than this.
constexpr int itemsOfBusyUnit = 256;
/// Float sums of more chunks than this could leave the error bound.
constexpr int maxChunksInBlock = 40;
/// The picoseconds that a launch of DeviceTraits::launchBudget may take.
constexpr double longestLaunch = 0.25e12;

/// The elements that tiles of `tile` outputs compute, with their overhang.
double coveredElements(const Problem& problem, Size tile) {
    return area(tile) * divUp(problem.output.width, tile.width) *
           divUp(problem.output.height, tile.height) * problem.channels;
}

double groupsOf(const Problem& problem, Size tile) {
    return coveredElements(problem, tile) / area(tile);
}

/// How much longer work takes if its groups of `items` leave part of the device idle.
double idleness(double groups, int items, const DeviceTraits& device) {
    const double wanted =
        double(device.computeUnits) * (device.isCpu ? 1 : std::max(1, itemsOfBusyUnit / items));
    return std::max(1.0, wanted / groups);
}

std::optional<RegisterTile> registerTile(const Problem& problem, const DeviceTraits& device,
                                         const Tuning& tuning) {
    if (std::max(problem.kernel.width, problem.kernel.height) > maxChunk ||
        problem.kernel.area() * bytesOf(problem.workDepth) > maxWeightBytes)
        return {};
    for (const RegisterShape& shape : tuning.registerShapes) {
        if (size_t(shape.srcBytes) != bytesOf(problem.srcDepth) ||
            problem.channels > shape.channels || problem.kernel.area() > shape.taps ||
            problem.channels < shape.minChannels || problem.kernel.area() < shape.minTaps ||
            size_t(shape.tile.group.width) > device.maxGroupSize)
            continue;
        if (shape.tile.outputs.empty())
            break;
        RegisterTile tile = shape.tile;
        // Narrow accesses are only quick if those of neighbouring items are close together.
        const int storeLimit = std::min(problem.dstAlignment, int(16 / bytesOf(problem.dstDepth)));
        const bool storesWide = storeLimit >= 4 && problem.workDepth != CV_64F;
        const int inWord = 4 / int(bytesOf(problem.srcDepth));
        tile.shiftsLoads =
            problem.srcAlignment < inWord &&
            (problem.kernel.area() <= tuning.shiftedLoadTaps || (inWord == 4 && storesWide));
        if (!storesWide || (problem.srcAlignment < 4 && !tile.shiftsLoads))
            tile.outputs = {std::min(tile.outputs.width, 4), 4};
        tile.load = tile.shiftsLoads
                        ? inWord
                        : std::min({tile.load, problem.srcAlignment, tile.outputs.width});
        // Packing bytes costs more than storing them one by one.
        tile.splitsStores = storeLimit < 4 && tile.outputs.width == 4 &&
                            problem.dstDepth >= CV_16U && problem.dstDepth != CV_64F;
        tile.store = tile.splitsStores ? 4 : std::min(storeLimit, tile.outputs.width);
        tile.group.height =
            std::min(tile.group.height, int(device.maxGroupSize / tile.group.width));
        // NVIDIA's GPUs multiply denormals at full speed.
        tile.denormalBytes =
            device.ptxArch > 0 && problem.srcDepth == CV_8U && problem.workDepth == CV_32F;
        return tile;
    }
    return {};
}

LocalTile localTile(const Problem& problem, const DeviceTraits& device, const Tuning& tuning) {
    const LocalShape& shape = tuning.localShape;
    const bool transposed = shape.vector == 1 && problem.kernel.width > 2 * problem.kernel.height;
    const int along = transposed ? problem.kernel.width : problem.kernel.height;
    const int across = transposed ? problem.kernel.height : problem.kernel.width;
    const int chunks = divUp(along, maxChunk);
    LocalTile tile{
        transposed, shape.run, shape.lanes, shape.stacks, shape.vector, divUp(along, chunks), 0, 0};
    if (along > 2 * across && tile.lanes > 32)
        tile.lanes /= 2, tile.stacks *= 2;
    while (size_t(tile.lanes) * tile.stacks > device.maxGroupSize)
        (tile.stacks > 2 || tile.lanes == 1 ? tile.stacks : tile.lanes) /= 2;

    // Where compute units would stand idle, the time is that of one item, or on a CPU of one group.
    if (tile.vector == 1 && 2 * groupsOf(problem, tile.outputs()) <= device.computeUnits)
        tile.run = std::min(tile.run, minRun);
    if (tile.vector > 1 && area(problem.output) <= 2 * area(tile.outputs()))
        tile.lanes = divUp(tile.lanes, 4), tile.stacks = divUp(tile.stacks, 2);

    // Blocks of equal size, cut where they overhang the outputs most, until the tile fits.
    Size blocks(1, 1);
    for (;;) {
        tile.blockLines = divUp(across, blocks.width);
        tile.blockChunks = divUp(chunks, blocks.height);
        const int blockTaps = tile.blockChunks * tile.chunk;
        const bool isShort = double(tile.blockLines) * tile.blockChunks <= maxChunksInBlock;
        if (isShort && tile.localBytes(problem.workDepth) <= localLimit(device))
            return tile;
        const int lines = tile.lanes * tile.vector, run = tile.stacks * tile.run;
        if (tile.blockChunks > 1 && (blockTaps > tile.blockLines) && (!isShort || blockTaps > run))
            blocks.height += divUp(blocks.height, 8);
        else if (!isShort || tile.blockLines > lines)
            blocks.width += divUp(blocks.width, 8);
        else if (tile.lanes * tile.stacks > 1)
            (tile.lanes == 1 || (tile.stacks > 1 && run >= lines) ? tile.stacks : tile.lanes) /= 2;
        else
            return tile;
    }
}

/// Relative to a tap in a tile.
double plainTapCost(const Problem& problem) {
    return problem.sumsIntegers() ? 16 : DeviceTraits::softDoubleCost;
}

double directCost(const Problem& problem, const DeviceTraits& device, const Tuning& tuning) {
    const Costs& costs = tuning.costs;
    const double taps = area(problem.kernel);
    if (problem.needsPlainSum())
        return elements(problem) * taps * costs.tiledTap * plainTapCost(problem);
    const double memory =
        elements(problem) * (bytesOf(problem.srcDepth) + bytesOf(problem.dstDepth)) * costs.byte;
    // Loads, conversions and stores come to the work of about this many taps of an output, in
    // registers, and of a chunk, in local memory.
    constexpr double outputTaps = 10, chunkTaps = 3.5;
    if (registerTile(problem, device, tuning))
        return std::max(memory, elements(problem) * precision(problem) * (taps + outputTaps) *
                                    costs.registerTap);
    const LocalTile tile = localTile(problem, device, tuning);
    // Items with vectors skip the work beyond the outputs.
    const double covered =
        coveredElements(problem, tile.vector > 1 ? Size(tile.vector, tile.run) : tile.outputs());
    const double slowdown =
        idleness(groupsOf(problem, tile.outputs()), tile.lanes * tile.stacks, device);
    return std::max(
        memory, covered * slowdown * precision(problem) *
                    (costs.tiledElement + taps * (1 + chunkTaps / tile.chunk) * costs.tiledTap));
}

double separableCost(const Problem& problem, const DeviceTraits& device, const Tuning& tuning) {
    if (slidesRing(problem, CONVOLVE_SEPARABLE, device))
        return elements(problem) * precision(problem) * 2 * tuning.costs.tiledTap *
               (problem.kernel.width + problem.kernel.height);
    if (!separatesInOnePass(problem, device))
        return directCost(problem.rowPass(), device, tuning) +
               directCost(problem.columnPass(), device, tuning) + tuning.costs.launch;
    // Loads, conversions and stores come to the work of about this many taps.
    constexpr int outputTaps = 45;
    return elements(problem) * tuning.costs.registerTap *
           (problem.kernel.width + problem.kernel.height + outputTaps);
}

double tensorCost(const Problem& problem, const DeviceTraits& device, const Tuning& tuning) {
    const std::optional<TensorTile> tile =
        device.ptxArch >= 80 ? tensorTile(problem, device, tuning) : std::nullopt;
    if (!tile)
        return never;
    const Costs& costs = tuning.costs;
    // The left and right halves of a block of outputs reach over different numbers of blocks.
    const int band =
        8 * (tensorReach(problem.kernel.width - 8) + tensorReach(problem.kernel.width));
    const int products = bytesOf(problem.srcDepth) == 1 ? 2 : 3;
    return coveredElements(problem, tile->outputs()) * products *
           idleness(groupsOf(problem, tile->outputs()), 32 * tile->warps.area(), device) *
           (costs.productElement + costs.matrixTap * band * problem.kernel.height);
}

/// Whether sums over a kernel that no FFT tile holds are better left to the CPU path, or cannot be
/// cut into launches within the budget.
bool takesTooLong(const Problem& problem, const Cheapest& sums, const DeviceTraits& device) {
    double time = sums.cost;
    // A GPU's costs are those of one member of its family, but its budget tells its own speed.
    if (std::isfinite(device.launchBudget)) {
        constexpr double outputsOfGroup = 4096;
        const double taps = sums.algorithm == CONVOLVE_SEPARABLE
                                ? problem.kernel.width + problem.kernel.height
                                : area(problem.kernel);
        if (taps * outputsOfGroup * device.computeUnits > device.launchBudget)
            return true;
        time = longestLaunch * taps * elements(problem) * problem.bankSize / device.launchBudget;
    }
    // A CPU device shares its cores and its memory with the CPU path, so little is lost by leaving.
    constexpr double noticeableOnCpu = 1e9;
    return time > (device.isCpu ? noticeableOnCpu : longestLaunch) &&
           time > planHostFft(problem).second;
}

}  // namespace

Size LocalTile::outputs() const {
    return transposed ? Size(stacks * run, lanes * vector) : Size(lanes * vector, stacks * run);
}

size_t LocalTile::localBytes(int workDepth) const {
    // One more of each covers the odd pitch, and 8 bytes each the offsets of the lines.
    const size_t across = lanes * vector + blockLines, along = stacks * run + blockChunks * chunk;
    return across * along * bytesOf(workDepth) + 8 * (across + along);
}

bool separatesInOnePass(const Problem& problem, const DeviceTraits& device) {
    constexpr int mostTaps = 31;
    return !device.isCpu && problem.workDepth == CV_32F && device.maxGroupSize >= 64 &&
           device.localMemory >= 16 << 10 && (device.denormals || problem.srcDepth < CV_32F) &&
           std::max(problem.kernel.width, problem.kernel.height) <= mostTaps;
}

bool slidesRing(const Problem& problem, ConvolveAlgorithm algorithm, const DeviceTraits& device) {
    // Tiles use each load for several taps, but take the channels apart. Longer sums of floats
    // could leave the error bound.
    const int mostTaps = problem.channels > 1 ? 36 : 9,
              mostFactors = problem.channels > 1 ? 64 : 48;
    return device.isCpu && device.denormals && !problem.needsPlainSum() &&
           (algorithm == CONVOLVE_SEPARABLE
                ? problem.kernel.width + problem.kernel.height <= mostFactors
                : algorithm == CONVOLVE_DIRECT && area(problem.kernel) <= mostTaps);
}

DirectTile directTile(const Problem& problem, const DeviceTraits& device, const Tuning& tuning) {
    if (problem.needsPlainSum())
        return PlainSum{};
    if (const std::optional<RegisterTile> tile = registerTile(problem, device, tuning))
        return *tile;
    return localTile(problem, device, tuning);
}

std::optional<TensorTile> tensorTile(const Problem& problem, const DeviceTraits& device,
                                     const Tuning& tuning) {
    if (problem.workDepth != CV_32F || problem.demands.exceedsFloats ||
        std::max(problem.kernel.width, problem.kernel.height) > maxTensorKernel)
        return {};
    for (const TensorTile& tile : tuning.tensorTiles) {
        const Size outputs = tile.outputs();
        const size_t cols = outputs.width + 16 * (tensorReach(problem.kernel.width) - 1);
        const size_t rows = outputs.height + problem.kernel.height - 1;
        const size_t pixelBytes = rows * (cols + 8) * (bytesOf(problem.srcDepth) == 1 ? 2 : 4);
        const size_t resultBytes = size_t(outputs.height) * (outputs.width + 8) * 4;
        const size_t items = size_t(32) * tile.warps.area();
        if (items <= device.maxGroupSize && 2 * items >= cols &&
            std::max(pixelBytes, resultBytes) + 32 * rows + 4 * cols + 32 <= localLimit(device))
            return tile;
    }
    return {};
}

std::optional<ConvolveAlgorithm> planOnDevice(const Problem& problem, ConvolveAlgorithm forced,
                                              const DeviceTraits& device, const Tuning& tuning) {
    const bool isInaccurate =
        forced == CONVOLVE_FFT ? !fftIsAccurate(problem, device.fp64 ? CV_64F : CV_32F)
                               : problem.needsPlainSum() ||
                                     (forced == CONVOLVE_TENSOR && problem.demands.exceedsFloats);
    if (forced != CONVOLVE_AUTO && isInaccurate)
        return CONVOLVE_DIRECT;
    if ((forced == CONVOLVE_TENSOR && !tensorTile(problem, device, tuning)) ||
        (forced == CONVOLVE_FFT && !planFft(problem, device, tuning).first))
        return {};
    if (forced != CONVOLVE_AUTO)
        return forced;
    if (problem.isSeparable && slidesRing(problem, CONVOLVE_SEPARABLE, device) &&
        area(problem.kernel) > 1.5 * (problem.kernel.width + problem.kernel.height))
        return CONVOLVE_SEPARABLE;
    if (area(problem.kernel) <= maxTapsWithoutPlanning && !problem.needsPlainSum())
        return CONVOLVE_DIRECT;

    Cheapest cheapest;
    cheapest.offer(CONVOLVE_DIRECT, problem.bankSize * directCost(problem, device, tuning));
    cheapest.offer(CONVOLVE_TENSOR, problem.bankSize * tensorCost(problem, device, tuning));
    if (problem.isSeparable && !problem.needsPlainSum())
        cheapest.offer(CONVOLVE_SEPARABLE,
                       problem.bankSize * separableCost(problem, device, tuning));
    // Planning the transforms takes a noticeable part of a short call.
    if (cheapest.cost <= 2 * problem.bankSize * tuning.costs.launch)
        return cheapest.algorithm;
    const auto [tile, fftCost] = planFft(problem, device, tuning);
    cheapest.offer(CONVOLVE_FFT, fftCost);
    if (!tile && takesTooLong(problem, cheapest, device))
        return {};
    return cheapest.algorithm;
}

int depthAroundMissing(const Problem& problem, ConvolveAlgorithm forced, const DeviceTraits& device,
                       const Tuning& tuning) {
    if (!device.fp64 ||
        area(problem.kernel) <= tuning.floatTapsAroundMissing[device.isDataCentreGpu()] ||
        planOnDevice(problem, forced, device, tuning) != CONVOLVE_FFT)
        return problem.workDepth;
    Problem wide = problem;
    wide.workDepth = CV_64F;
    return planFft(wide, device, tuning).first ? CV_64F : problem.workDepth;
}

}  // namespace cv::cvx::convolution
