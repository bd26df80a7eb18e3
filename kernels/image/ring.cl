// A summary of each window on a CPU, by the Ring of src/image/ring.hpp. An item does whole tiles,
// in plain loops along their rows that the compiler vectorises.
//
// The including file defines:
//   Summary, merged(a, b)  that of some pixels, and of two such sets together
//   PARAMETERS, ARGUMENTS  its own parameters of the kernel, with `src` and a Layout `layout`
//   makeRow(ARGUMENTS, left, top, y, count, to)  makes `count` pixels of row `y` of the first line,
//     for the tile at (left, top). `to` has what the ring last held there, or zeros
//   storeRow(ARGUMENTS, left, y, count, summaries)  stores `count` results from pixel `left` on
//   WEIGHT(lookup)  optional: what to multiply a look-up by, given its number among all
#include "image/rows.cl"

#ifdef WEIGHT
#define TERM(row, pixels) (factors[row] * (pixels)[i])
#else
#define WEIGHT(lookup) 1
#define TERM(row, pixels) (pixels)[i]
#endif

/// RingTiles::padding.
#define PADDED(count) (DIV_UP((count) * sizeof(Summary), 256) * 256 / sizeof(Summary))
#define MOST_ROWS 8

/// Of the code that src/image/ring_launch.cpp writes: a line, which its look-ups follow.
typedef struct {
    int slot, depth, x, y;  ///< A line has its first row as `x`, and its newest as `y`.
    int lookups;
} Entry;

typedef struct {
    long pitch;  ///< From one slot to the next.
    int slots, lines, tileCols, tileRows;
    long items;
} Tiles;

INLINE void mergeRows(__global Summary* to, __global const Summary* const* from,
                      const Summary* factors, const int rows, long count) {
    __global const Summary *a = from[0], *b = from[1], *c = from[2], *d = from[3], *e = from[4],
                           *f = from[5], *g = from[6], *h = from[7];
    IN_LINES(Summary)
    for (long i = 0; i < count; ++i) {
        Summary all = TERM(0, a);
        all = rows > 1 ? merged(all, TERM(1, b)) : all;
        all = rows > 2 ? merged(all, TERM(2, c)) : all;
        all = rows > 3 ? merged(all, TERM(3, d)) : all;
        all = rows > 4 ? merged(all, TERM(4, e)) : all;
        all = rows > 5 ? merged(all, TERM(5, f)) : all;
        all = rows > 6 ? merged(all, TERM(6, g)) : all;
        to[i] = rows > 7 ? merged(all, TERM(7, h)) : all;
    }
}

/// Makes row `y` of `line` in `to`, from up to MOST_ROWS at a time. `earlier` lines have so many
/// look-ups.
INLINE void mergeLine(PARAMETERS, __global const Entry* line, int earlier, int y,
                      __global const Summary* memory, long pitch, __global Summary* to,
                      long count) {
    for (int done = 0; done < line->lookups;) {
        __global const Summary* from[MOST_ROWS] = {to, to, to, to, to, to, to, to};
        Summary factors[MOST_ROWS] = {1, 1, 1, 1, 1, 1, 1, 1};
        int rows = done > 0;
        while (rows < MOST_ROWS && done < line->lookups) {
            factors[rows] = WEIGHT(earlier + done);
            const Entry at = line[++done];
            from[rows++] =
                memory + (at.slot + (y + at.y) % at.depth) * pitch + at.x * layout.channels;
        }
#define CASE(n)                                                                                    \
    case n:                                                                                        \
        mergeRows(to, from, factors, n, count);                                                    \
        break;
        switch (rows) { CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) }
    }
}

/// `memory` has the slots and a spare row for each item.
__kernel WITHOUT_VECTORISER GROUP_SHAPE(1, 1) void slideRing(PARAMETERS, __global const Entry* code,
                                                             Tiles tiles,
                                                             __global Summary* memory) {
    const long pitch = tiles.pitch, size = (tiles.slots + 1) * pitch, channels = layout.channels;
    memory += get_global_id(0) * size;

    const int across = DIV_UP(layout.dstCols, tiles.tileCols);
    const int count = across * DIV_UP(layout.dstRows, tiles.tileRows);
    for (int tile = get_global_id(0); tile < count; tile += tiles.items) {
        const int left = tile % across * tiles.tileCols, top = tile / across * tiles.tileRows;
        const int cols = min(tiles.tileCols, layout.dstCols - left);
        const int rows = min(tiles.tileRows, layout.dstRows - top);
        const int read = cols + layout.kernelCols - 1;
        for (long i = 0; i < size; ++i)
            memory[i] = 0;
        for (int turn = -code->y; turn < rows; ++turn) {
            __global const Entry* line = code;
            for (int i = 0; i < tiles.lines; ++i, line += 1 + line->lookups) {
                const int y = turn + line->y;
                if (y < line->x)
                    continue;
                __global Summary* const to = memory + (line->slot + y % line->depth) * pitch;
                const bool isLast = i == tiles.lines - 1;
                if (i > 0)
                    mergeLine(ARGUMENTS, line, line - code - i, y, memory, pitch, to,
                              PADDED((isLast ? cols : read) * channels));
                else
                    makeRow(ARGUMENTS, left, top, y, read, to);
                if (isLast)
                    storeRow(ARGUMENTS, left, top + y, cols * channels, to);
            }
        }
    }
}
