// A selection network on a CPU. One item does a whole tile, four rows of 16 elements at a time. The
// vectors are explicit, because LLVM takes minutes to vectorise a loop around a large network.
//   WINDOW_ROWS  the height of the footprint
//   ROWS  those of an item's tile, a multiple of 4
//   PITCH  the elements in a row of the tile, with those that the windows reach beyond it; a
//     multiple of 16
// The host writes the network, in terms of LOAD, LOW, HIGH and RESULT.
#include "image/rows.cl"
#include "median/keys.cl"

typedef JOIN(PIXEL, 16) Keys;

#define TAKE_KEY(key, pixel) key = keyOf(pixel)
#define NO_BITS(channel) 0

/// Reads the keys of `count` pixels from column `left` on, and clears a vector after them.
INLINE void readRow(__global const PIXEL* src, Layout layout, int left, int y, int count,
                    __local PIXEL* keys) {
    READ_ROW(PIXEL, keys, left, y, count, TAKE_KEY, NO_BITS)
    vstore16((Keys)0, 0, keys + count * layout.channels);
}

/// A tile has `tileCols` pixels across.
__kernel GROUP_SHAPE(1, 1) void network(__global const PIXEL* restrict src,
                                        __global PIXEL* restrict dst, Layout layout, int tileCols) {
    __local PIXEL staged[(ROWS + WINDOW_ROWS - 1) * PITCH + 16] __attribute__((aligned(64)));
    __local PIXEL results[4 * PITCH] __attribute__((aligned(128)));
    const int left = groupIndex(0, 1) * tileCols, top = groupIndex(1, 1) * ROWS;
    const int cols = min(tileCols, layout.dstCols - left), rows = min(ROWS, layout.dstRows - top);
    const long channels = layout.channels, width = cols * channels;
    for (int y = 0; y < DIV_UP(rows, 4) * 4 + WINDOW_ROWS - 1; ++y)
        readRow(src, layout, left, top + y, cols + layout.kernelCols - 1, staged + y * PITCH);

    for (int first = 0; first < rows; first += 4) {
        __local const PIXEL* keys = staged + first * PITCH;
#define LOAD(v, x, y) Keys v = vload16(0, keys + (x)*channels + ((y)*PITCH + i));
#define LOW(v, a, b) Keys v = lowerKey(a, b);
#define HIGH(v, a, b) Keys v = higherKey(a, b);
#define RESULT(v, x, y) *(__local Keys*)(results + (y)*PITCH + i) = v;
        for (long i = 0; i < width; i += 16) {
#include "cvx/generated.cl"
        }
        for (int y = 0; y < min(4, rows - first); ++y) {
            __global PIXEL* to = dst + destinationOffset(layout, left, top + first + y, 0);
            IN_LINES(PIXEL)
            for (long i = 0; i < width; ++i)
                to[i] = pixelOf(results[y * PITCH + i]);
        }
    }
}
