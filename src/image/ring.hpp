// A window as merges of whole rows, for a thread of a CPU that slides it down an image.
//
// A line holds a summary, such as the maximum or the sum, of the rectangles of one size. Each of
// its rows is merged from a few shifted rows of earlier lines. It keeps only those that are still
// needed, so all stay near the processor.
#pragma once

#include <opencv2/core.hpp>

#include <functional>
#include <vector>

namespace cv::cvx::image {

struct Ring {
    /// Line 0 has the pixels.
    struct Lookup {
        int line;
        Point shift;
    };
    using Lookups = std::vector<Lookup>;

    /// `merges` has those of line 1, of line 2, and so on. The last line has the results.
    Ring(Size windowSize, std::vector<Lookups> merges);

    struct Line {
        Lookups lookups;
        /// Its rows from `first` on are wanted. For row y of the results it makes its own row
        /// y + `newest`, and still has those from y + `oldest` on.
        int first = INT_MAX, oldest = INT_MAX, newest = 0;
        int slot = 0;  ///< Where its rows start among those of all lines.

        int depth() const { return newest - oldest + 1; }
    };

    Size window;
    std::vector<Line> lines;
    int slots = 0, lookups = 0;
};

/// The outputs that a thread takes at a time, and its memory for them.
struct RingTiles {
    RingTiles(const Ring& ring, Size image, size_t pixelBytes, int threads);

    /// Rows may be merged to a multiple of this many bytes.
    static constexpr int padding = 256;
    Size tile;
    size_t step;   ///< From one slot to the next.
    size_t bytes;  ///< Of all slots and a spare row, into which look-ups may overhang.
};

/// Calls `run(area, memory, step)` for the RingTiles of an image, on the threads that they repay.
void forEachTile(const Ring& ring, Size image, size_t pixelBytes,
                 const std::function<void(Rect, uchar*, size_t)>& run);

/// One row of a line, which is to be read from the image or merged from `count` others.
struct RingRow {
    int line, y;
    void* to;
    void* const* from;
    size_t count;
};

/// Calls `make` with the rows of all lines for `rows` of results, each after those that it needs.
void slide(const Ring& ring, int rows, uchar* memory, size_t step, size_t pixelBytes,
           const std::function<void(const RingRow&)>& make);

}  // namespace cv::cvx::image
