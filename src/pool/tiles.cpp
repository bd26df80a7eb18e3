#include "pool/tiles.hpp"

#include "arrays/dispatch.hpp"
#include "base/host_copy.hpp"
#include "device/selection.hpp"
#include "device/transfer/copy.hpp"
#include "pool/chunked_run.hpp"

#include <opencv2/cvx/transfer.hpp>

#include <deque>

namespace cv::cvx {
namespace pool {
namespace {

/// Copies `area` to pinned memory, so that this is also the staging of its upload.
Mat gather(const image::Source<Mat>& source, const Rect& area) {
    if (source.image.empty())
        return {};
    Mat tile = ocl::pinnedMat(area.size(), source.image.type());
    const size_t step = tile.step[0];
    const bool isForDevice = runtime::activeDevice();
    transfer::inStripes(step * tile.rows, [&](size_t from, size_t to) {
        const Range rows(int((from + step - 1) / step), int((to + step - 1) / step));
        image::copyArea(source, area.tl() + Point(0, rows.start), tile.rowRange(rows), isForDevice);
    });
    return tile;
}

/// The pixels that a tile of outputs needs, relative to the origin.
Rect areaOf(const TiledCall& call, const Rect& tile, Size fullTile) {
    const image::Source<Mat>& source = call.inputs.front();
    const Size halo = call.window - Size(1, 1);
    if (source.border != BORDER_TRANSPARENT)
        return {tile.tl(), tile.size() + halo};
    // Moved and not cut at the edges, so that all have one size and can reuse their memory.
    const Rect image(-source.origin, source.image.size());
    const Size size = (Rect({}, fullTile + halo) & Rect({}, image.size())).size();
    return {Point(std::clamp(tile.x, image.x, image.br().x - size.width),
                  std::clamp(tile.y, image.y, image.br().y - size.height)),
            size};
}

TileShape shapeOf(const TiledCall& call) {
    size_t moved = CV_ELEM_SIZE(call.type), widest = std::max(moved, call.widestScratchBytes);
    for (const image::Source<Mat>& input : call.inputs) {
        moved += input.image.empty() ? 0 : input.image.elemSize();
        widest = std::max<size_t>(widest, CV_ELEM_SIZE(input.image.type()));
    }
    return {call.output, call.window, moved + call.scratchBytes, widest, moved};
}

/// Runs one tile on this thread's device, with a buffer for each input and one for the result.
void runTile(const TiledCall& call, const Rect& area, Point corner, Mat target,
             std::deque<StreamBuffer>& buffers) {
    while (buffers.size() <= call.inputs.size())
        buffers.emplace_back(call.keepsSize);
    const Size size = call.keepsSize ? area.size() : target.size();
    const auto run = [&](const auto& tiles, auto result) {
        call.run({tiles.begin(), tiles.end()}, result);
        if (result.dims != 2 || result.size() != size || result.type() != call.type)
            CV_Error(Error::StsBadArg,
                     format("function made %d x %d of %s from a tile of %d x %d, and %s is wanted; "
                            "keep the size, and give the result's type as dtype",
                            result.cols, result.rows, typeToString(result.type()).c_str(),
                            size.width, size.height, typeToString(call.type).c_str()));
        return result(Rect(corner, target.size()));
    };
    if (!runtime::activeDevice()) {
        std::vector<Mat> tiles;
        tiles.reserve(call.inputs.size());
        for (const image::Source<Mat>& input : call.inputs)
            tiles.push_back(gather(input, area));
        return run(tiles, call.keepsSize ? Mat() : target).copyTo(target);
    }
    std::vector<UMat> tiles;
    tiles.reserve(call.inputs.size());
    for (const image::Source<Mat>& input : call.inputs)
        tiles.push_back(buffers[tiles.size()].input(gather(input, area)));
    const UMat result = run(tiles, buffers.back().matrix(size, call.type));
    transfer::finishDevice();
    transfer::downloadBeside(result, target);
}

}  // namespace

bool runInTiles(const ocl::DevicePool& pool, const ChunkOptions& chunks, TiledCall call,
                OutputArray dst) {
    runtime::requireFits(dst, "dst", call.output, call.type);
    const std::vector<ocl::DeviceInfo> devices = devicesFor(pool, chunks);
    const Tiling tiles = planTiles(shapeOf(call), Limits::of(devices, chunks.memoryBudget));
    const runtime::HostOutput output(dst, call.output, call.type,
                                     {call.inputs.front().image, call.inputs.back().image});
    ChunkedRun run(devices, tiles, chunks.progress);
    std::vector<std::deque<StreamBuffer>> buffers(run.streams());
    const auto runOne = [&](size_t stream, int index) {
        // An operation's own buffers take up to twice the largest allocation.
        const runtime::TraitsOverride smaller([&](runtime::DeviceTraits& traits) {
            traits.maxAllocation = std::min(traits.maxAllocation, tiles.budget / 8 / tiles.streams);
        });
        const Rect tile = tiles[index], area = areaOf(call, tile, tiles.tile);
        const Point corner =
            call.keepsSize ? tile.tl() - area.tl() + Point(call.window / 2) : Point();
        // What stands if the function makes only stock calls.
        const runtime::Device* device = runtime::activeDevice();
        runtime::recordExecution(device, device ? device->info().selector : "host", "tiles");
        runTile(call, area, corner, output.array()(tile), buffers[stream]);
        run.finishChunk(lastExecution());
    };
    if (!run.run(tiles.count(), runOne))
        return false;
    call.inputs.clear();
    output.commit();
    runtime::recordExecution(run.execution());
    return true;
}

}  // namespace pool

bool filterInTiles(const ocl::DevicePool& pool, InputArray src, OutputArray dst, Size halo,
                   const TileFunction& function, int dtype, const ChunkOptions& chunks,
                   int borderType) {
    if (std::min(halo.width, halo.height) < 0 || std::max(halo.width, halo.height) > 1 << 28)
        CV_Error(Error::StsOutOfRange,
                 format("halo is %d x %d; give how far the function reaches from a pixel, from 0",
                        halo.width, halo.height));
    if (!function)
        CV_Error(Error::StsBadArg, "function is empty; give the filter to run on each tile");
    const Size window = halo * 2 + Size(1, 1);
    image::checkImage(src, window);
    if ((borderType & ~BORDER_ISOLATED) != BORDER_TRANSPARENT)
        image::checkBorder(borderType);
    const int type = dtype < 0 ? src.type() : CV_MAT_TYPE(dtype);
    const size_t floats = sizeof(float) * std::max(src.channels(), CV_MAT_CN(type));
    pool::TiledCall call{
        {image::sourceOf<Mat>(src, borderType)},
        src.size(),
        window,
        type,
        2 * floats,
        floats,
        true,
        [&](const auto& tiles, OutputArray result) { function(tiles[0], result); }};
    call.inputs[0].origin -= Point(halo);
    return pool::runInTiles(pool, chunks, std::move(call), dst);
}

}  // namespace cv::cvx
