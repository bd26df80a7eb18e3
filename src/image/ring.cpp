#include "image/ring.hpp"

#include "arrays/host_scratch.hpp"
#include "base/tiles.hpp"

#include <utility>

namespace cv::cvx::image {

Ring::Ring(Size windowSize, std::vector<Lookups> merges) : window(windowSize), lines(1) {
    lines.reserve(merges.size() + 1);
    for (Lookups& merge : merges)
        lines.push_back({std::move(merge)});
    lines.back().first = lines.back().oldest = 0;
    // Each row is made as late as its uses allow.
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
        for (const auto& [index, shift] : line->lookups) {
            Line& used = lines[index];
            used.first = std::min(used.first, line->first + shift.y);
            used.oldest = std::min(used.oldest, line->newest + shift.y);
            used.newest = std::max(used.newest, line->newest + shift.y);
        }
        line->slot = std::exchange(slots, slots + line->depth());
        lookups += int(line->lookups.size());
    }
}

// Long rows stream best, and each tile reads its halo anew. So tiles are as large as the
// second-level cache allows, unless that leaves fewer than two for each of several threads.
RingTiles::RingTiles(const Ring& ring, Size image, size_t pixelBytes, int threads) : tile(image) {
    constexpr int cacheBytes = 384 << 10, leastBytes = 1024;
    const int pixel = int(pixelBytes);
    const Size window = ring.window;
    const int64 narrowest = std::max<int64>(leastBytes / pixel, int64(4) * window.width);
    const int64 widest = std::max<int64>(cacheBytes / ring.slots / pixel, narrowest);
    tile.width = divUp(image.width, unsigned((image.width - 1) / widest + 1));
    while (threads > 1 && runtime::tileCount(image, tile) < 2 * threads)
        if (tile.height / 16 < window.height && tile.width >= 2 * narrowest)
            tile.width = divUp(tile.width, 2);
        else if (tile.height / 4 >= window.height)
            tile.height = divUp(tile.height, 2);
        else
            break;
    // An odd multiple spreads a column over the cache.
    step = alignSize((size_t(tile.width) + window.width - 1) * pixelBytes, padding) + 64;
    bytes = step * (size_t(ring.slots) + 1);
}

void forEachTile(const Ring& ring, Size image, size_t pixelBytes,
                 const std::function<void(Rect, uchar*, size_t)>& run) {
    const double operations =
        double(image.width) * image.height * double(pixelBytes) * (ring.lookups + 16) / 24;
    const RingTiles tiles(ring, image, pixelBytes, runtime::threadsFor(operations));
    runtime::inParallel(runtime::tileCount(image, tiles.tile), operations, [&](const Range& own) {
        const runtime::HostScratch memory(tiles.bytes);
        for (int i = own.start; i < own.end; ++i)
            run(runtime::tileAt(image, tiles.tile, i), memory.as<uchar>(), tiles.step);
    });
}

void slide(const Ring& ring, int rows, uchar* memory, size_t step, size_t pixelBytes,
           const std::function<void(const RingRow&)>& make) {
    // For each line, its next row and then that of each look-up; and the first and last of each.
    const size_t cursors = ring.lines.size() + ring.lookups;
    AutoBuffer<void*, 64> next(cursors);
    AutoBuffer<std::pair<uchar*, uchar*>, 64> ranges(cursors);
    size_t cursor = 0;
    const auto addCursor = [&](const Ring::Line& line, Point start) {
        uchar* const top = memory + line.slot * step + start.x * pixelBytes;
        next[cursor] = top + start.y % line.depth() * step;
        ranges[cursor++] = {top, top + (line.depth() - 1) * step};
    };
    for (const Ring::Line& line : ring.lines) {
        addCursor(line, {0, line.first});
        for (const auto& [used, shift] : line.lookups)
            addCursor(ring.lines[used], shift + Point(0, line.first));
    }
    for (int y = -ring.lines[0].newest; y < rows; ++y) {
        int index = 0;
        cursor = 0;
        for (const Ring::Line& line : ring.lines) {
            const size_t own = std::exchange(cursor, cursor + 1 + line.lookups.size());
            if (y + line.newest >= line.first) {
                make({index, y + line.newest, next[own], &next[own] + 1, line.lookups.size()});
                for (size_t i = own; i < cursor; ++i)
                    next[i] = next[i] == ranges[i].second ? ranges[i].first
                                                          : static_cast<uchar*>(next[i]) + step;
            }
            ++index;
        }
    }
}

}  // namespace cv::cvx::image
