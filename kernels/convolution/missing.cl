// The steps before and after a correlation that leaves missing pixels out. An item has a run of
// elements down one column. The temporaries have whole runs, and rows of a multiple of 8 pixels.
// Defines: ON_CPU.
#include "convolution/pixels.cl"

#define RUN 8
#define TILE_COLS 32
#define TILE_RUNS 2
#define FOR_RUN(i) UNROLL for (int i = 0; i < RUN; ++i)

/// Writes the pixels that the outputs of `layout` read, borders included: `values` with zeros for
/// missing pixels, `presence` with zeros there and ones elsewhere, and `bits` with a byte for the
/// presence of each run, in the order row, channel, column.
/// `maskArea` is the corner and size of the mask in the source, and is empty if there is none.
__kernel void splitMissing(__global const SRC* restrict src, Layout layout,
                           __global const uchar* restrict mask, long maskOffset, long maskStep,
                           int4 maskArea, __global WORK* restrict values,
                           __global WORK* restrict presence, __global uchar* restrict bits) {
    const uint element = get_global_id(0), step = layout.dstStep;
    if (element >= step)
        return;
    const int x = element / layout.channels, channel = element % layout.channels;
    const int top = get_global_id(1) * RUN;
    const int column = borderIndex(layout.originX + x, layout.srcCols, layout.border);
    const int maskX = column - maskArea.x;
    WORK pixels[RUN];
    uchar marks[RUN];
    FOR_RUN(i) {
        const int row = borderIndex(layout.originY + top + i, layout.srcRows, layout.border);
        const int maskY = row - maskArea.y;
        pixels[i] = readPixel(src, row < 0 ? -1 : layout.srcOffset + row * layout.srcStep,
                              column * layout.channels + channel);
        const bool hasMask = (uint)maskX < (uint)maskArea.z && (uint)maskY < (uint)maskArea.w;
        marks[i] = hasMask ? mask[maskOffset + maskY * maskStep + maskX] : 1;
    }
    uint found = 0;
    FOR_RUN(i) {
        const bool isPresent =
            !isnan(pixels[i]) && marks[i] && x < layout.dstCols && top + i < layout.dstRows;
        const size_t index = (size_t)(top + i) * step + element;
        values[index] = isPresent ? pixels[i] : 0;
        presence[index] = isPresent;
        found |= isPresent << i;
    }
    bits[get_global_id(1) * step + channel * (step / layout.channels) + x] = found;
}

/// Divides the sums by the coverages, or gives NaN where those are at most `least` in size.
__kernel void renormalise(__global DST* restrict dst, Layout layout,
                          __global const WORK* restrict sums,
                          __global const WORK* restrict coverages, int step, WORK least,
                          WORK weightSum, WORK delta) {
    const int x = get_global_id(0), top = get_global_id(1) * RUN;
    if (x >= layout.dstCols * layout.channels)
        return;
    WORK sum[RUN], coverage[RUN];
    FOR_RUN(i) {
        const size_t index = (size_t)min(top + i, layout.dstRows - 1) * step + x;
        sum[i] = sums[index];
        coverage[i] = coverages[index];
    }
#if ON_CPU && DST_DEPTH < CV_32F
    // On a CPU, rounding is slow unless it is done in vectors.
    typedef JOIN(WORK, RUN) Run;
    const Run divisors = vload8(0, coverage);
    const Run results = vload8(0, sum) / divisors * weightSum + delta;
    DST rounded[RUN];
    vstore8(ROUND_TO(JOIN(DST, RUN), fabs(divisors) <= least || isnan(results) ? 0 : results), 0,
            rounded);
    for (int i = 0; i < min(RUN, layout.dstRows - top); ++i)
        dst[layout.dstOffset + (top + i) * layout.dstStep + x] = rounded[i];
#else
    FOR_RUN(i) {
        const WORK result =
            fabs(coverage[i]) <= least ? (WORK)NAN : sum[i] / coverage[i] * weightSum + delta;
        if (top + i < layout.dstRows)
            dst[layout.dstOffset + (top + i) * layout.dstStep + x] = toDestination(result);
    }
#endif
}

// The hint keeps Intel's CPU compiler (2026.2) from vectorising across work items, which gives
// wrong sums.
#ifdef INTEL_DEVICE
#define ITEM_BY_ITEM __attribute__((vec_type_hint(float4)))
#else
#define ITEM_BY_ITEM
#endif

#ifdef __ENDIAN_LITTLE__
#define BYTE_SHIFT(index) (8 * (index))
#else
#define BYTE_SHIFT(index) (56 - 8 * (index))
#endif

/// A sum and a coverage.
typedef JOIN(WORK, 2) Pair;

/// Adds a run of `values` to a run of outputs. The first of those values is under row `firstTap`
/// of `weights`, a column of the kernel, for the first output.
INLINE void addRun(Pair* pairs, Layout layout, __global const WORK* values, uint present,
                   __global const WORK* weights, int firstTap) {
    WORK taps[2 * RUN - 1];
    UNROLL for (int i = 0; i < 2 * RUN - 1; ++i) {
        const int row = clamp(firstTap + i - (RUN - 1), 0, layout.kernelRows - 1);
        taps[i] = weights[row * layout.kernelCols];
    }
    Pair pixels[RUN];
    FOR_RUN(i) pixels[i] = (Pair)(values[i * layout.srcStep], (WORK)(present >> i & 1));
    FOR_RUN(output) {
        Pair pair = 0;
        FOR_RUN(i) {
            if ((uint)(firstTap + i - output) < (uint)layout.kernelRows)
                pair += taps[i - output + RUN - 1] * pixels[i];
        }
        pairs[output] += pair;
    }
}

/// Replaces the outputs that `renormalise` left out, whose small divisor would have magnified the
/// error of a fast algorithm, by sums over the runs that have any pixel. `values` is the source of
/// `layout`. The items of a row walk the same columns, so that they branch and load together.
__kernel ITEM_BY_ITEM GROUP_SHAPE(TILE_COLS* TILE_RUNS, 1) void sumAnew(
    __global DST* restrict dst, Layout layout, __global const WORK* restrict values,
    __global const ulong* restrict bits, __global const WORK* restrict weights,
    __global const WORK* restrict coverages, int step, WORK least, WORK weightSum, WORK delta) {
    __local uint isNeeded, hasPixels;
    const uint item = get_local_id(0), across = DIV_UP(layout.dstCols, TILE_COLS);
    const uint tile = get_group_id(0) / layout.channels;
    const int channel = get_group_id(0) % layout.channels;
    const int left = tile % across * TILE_COLS, x = left + item % TILE_COLS;
    const int firstRun = tile / across * TILE_RUNS, myRun = firstRun + item / TILE_COLS;
    const int top = myRun * RUN;
    if (item == 0)
        isNeeded = hasPixels = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint needed = 0;
    FOR_RUN(i) {
        const size_t index = (size_t)min(top + i, layout.dstRows - 1) * step +
                             (min(x, layout.dstCols - 1) * layout.channels + channel);
        needed |=
            (fabs(coverages[index]) <= least && top + i < layout.dstRows && x < layout.dstCols)
            << i;
    }
    if (needed)
        atomic_or(&isNeeded, 1);
    barrier(CLK_LOCAL_MEM_FENCE);

    // Deep in a hole there is nothing to sum, which the items find out together.
    const size_t wordStep = layout.srcStep / 8;
    const int words = DIV_UP(min(TILE_COLS + layout.kernelCols - 1, layout.srcCols - left), 8);
    const int runsOfItem = DIV_UP(RUN + layout.kernelRows - 1, RUN);
    const int allRuns = DIV_UP(layout.srcRows, RUN);
    bits += channel * (wordStep / layout.channels) + left / 8;
    if (isNeeded) {
        const uint count = words * min(runsOfItem + TILE_RUNS - 1, allRuns - firstRun);
        ulong found = 0;
        for (uint i = item; i < count; i += TILE_COLS * TILE_RUNS)
            found |= bits[(firstRun + i / words) * wordStep + i % words];
        if (found)
            atomic_or(&hasPixels, 1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!needed || !hasPixels)
        return;

    // Three levels of sums keep the chains of additions short.
    Pair totals[RUN], ofRow[RUN], ofWord[RUN];
    FOR_RUN(i) totals[i] = 0;
    values += top * layout.srcStep + (left * layout.channels + channel);
    for (int run = 0; run < min(runsOfItem, allRuns - myRun); ++run) {
        FOR_RUN(i) ofRow[i] = 0;
        for (int word = 0; word < words; ++word) {
            const ulong present = bits[(myRun + run) * wordStep + word];
            if (!present)
                continue;
            FOR_RUN(i) ofWord[i] = 0;
#pragma unroll 1
            for (int column = 8 * word; column < 8 * word + 8; ++column) {
                const uint byte = (uchar)(present >> BYTE_SHIFT(column % 8));
                const int tap = left + column - x;
                if (byte && (uint)tap < (uint)layout.kernelCols)
                    addRun(ofWord, layout,
                           values + run * RUN * layout.srcStep + column * layout.channels, byte,
                           weights + tap, run * RUN);
            }
            FOR_RUN(i) ofRow[i] += ofWord[i];
        }
        FOR_RUN(i) totals[i] += ofRow[i];
    }
    FOR_RUN(i) {
        if (needed >> i & 1 && totals[i].y != 0)
            dst[destinationOffset(layout, x, top + i, channel)] =
                toDestination(totals[i].x / totals[i].y * weightSum + delta);
    }
}
