#include "image/ring_launch.hpp"

#include "base/lru_cache.hpp"
#include "base/tiles.hpp"
#include "device/selection.hpp"

namespace cv::cvx::image {
namespace {

/// The entries of ring.cl. Uploading takes as long as a small kernel, so recent ones are kept.
UMat codeOf(const Ring& ring) {
    static auto& recent = *new runtime::LruCache<UMat>(16);
    std::vector<Vec<int, 5>> code;
    for (const Ring::Line& line : ring.lines) {
        code.emplace_back(line.slot, line.depth(), line.first, line.newest,
                          int(line.lookups.size()));
        for (const auto& [used, shift] : line.lookups)
            code.emplace_back(ring.lines[used].slot, ring.lines[used].depth(), shift.x, shift.y, 0);
    }
    std::string key = format("%p %p ", static_cast<const void*>(&runtime::requireDevice()),
                             runtime::activeQueue().ptr());
    key.append(reinterpret_cast<const char*>(code.data()), code.size() * sizeof code[0]);
    return recent.get(key, [&] { return runtime::deviceInput(code); });
}

}  // namespace

DeviceRing::DeviceRing(const Ring& ring, const UMat& dst, size_t summaryBytes,
                       const runtime::DeviceTraits& device)
    : device_(device), code_(codeOf(ring)),
      operations_(elementsOf(dst) * (elementOperations + ring.lookups)) {
    const RingTiles tiles(ring, dst.size(), summaryBytes * dst.channels(), device.computeUnits);
    tiles_ = {int64(tiles.step / summaryBytes), ring.slots, int(ring.lines.size()), tiles.tile,
              std::min(runtime::tileCount(dst.size(), tiles.tile), device.computeUnits)};
    bytesOfItem_ = tiles.bytes;
}

}  // namespace cv::cvx::image
