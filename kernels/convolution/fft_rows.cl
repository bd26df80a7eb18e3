// Overlap-save correlation in three passes: rows forward; columns forward, times the kernel's
// spectrum and back; rows back. The upper and lower halves of the image are the real and imaginary
// parts of one complex image, which a real kernel keeps apart.
// The first and last pass are here. Defines: INVERSE; LINES, the transforms of a group.
#define SPACING 1
#define VECTOR 1
#define SEGMENT (LENGTH / 32)
#define MARK_SPACE __global
#define MARK_PITCH 2
#include "convolution/special.cl"
#include "convolution/transform.cl"

/// The part of the image that one set of passes works on. A strip is LENGTH columns of one channel,
/// and has `rows` rows of outputs from row `top`, and as many again from row `top + rows`.
typedef struct {
    int firstStrip, strips, top, rows;
} Batch;

/// A row of a strip. Strips vary fastest, and channels within them, to share lines of the cache.
typedef struct {
    uint strip, row;
    Tile start;
} Line;

INLINE Line lineOfItem(Layout layout, Batch batch) {
    const uint index = get_global_id(0) / ITEMS;
    const uint strip = index % batch.strips, row = index / batch.strips;
    const uint place = (batch.firstStrip + strip) / layout.channels;
    const Line line = {strip,
                       row,
                       {place * (LENGTH - layout.kernelCols + 1), batch.top + row,
                        (batch.firstStrip + strip) % layout.channels}};
    return line;
}

// Each line has two words of `marks`: that of special.cl, and whether it has a NaN. If so, it has a
// word of `nans` for each item, with two bits for each of its points: upper half, then lower.

#if !INVERSE

/// If it `isKernel`, `src` is of the work type, which saves building this for a second type.
__kernel GROUP_SHAPE(ITEMS* LINES,
                     1) void transformRows(__global const SRC* restrict src, Layout layout,
                                           Batch batch, __global const Complex* restrict twiddles,
                                           __global Complex* restrict spectra,
                                           __global uint* restrict marks,
                                           __global uint* restrict nans, int isKernel) {
    __local Complex slots[LINES][PADDED_LENGTH];
    __local uint lineMarks[LINES][MARK_PITCH];
    const uint item = get_local_id(0) % ITEMS, mine = get_local_id(0) / ITEMS;
    const Line line = lineOfItem(layout, batch);
    const uint rows = batch.rows + layout.kernelRows - 1;
    const bool exists = line.row < rows;
    const long upper = exists ? rowOffset(layout, line.start.y) : -1;
    const long lower = exists ? rowOffset(layout, line.start.y + batch.rows) : -1;

    // Sixteen copies of the border's logic would take long to compile, and a loop cannot index
    // registers, so the offsets pass through local memory.
    __local int* columns = (__local int*)slots[mine] + item;
#pragma unroll 1
    for (int x = 0; x < LENGTH; x += ITEMS)
        columns[x] = columnOffset(layout, line.start.x + item + x, line.start.channel);
    Complex v[16];
#if SRC_DEPTH != WORK_DEPTH
    if (isKernel) {
#pragma unroll
        for (int i = 0; i < 16; ++i) {
            const int column = columns[i * ITEMS];
            v[i] =
                (Complex)(exists && column >= 0 ? ((__global const WORK*)src)[upper + column] : 0,
                          0);
        }
    } else
#endif
    {
#pragma unroll
        for (int i = 0; i < 16; ++i)
            v[i] = (Complex)(readPixel(src, upper, columns[i * ITEMS]),
                             readPixel(src, lower, columns[i * ITEMS]));
    }
#if !SRC_IS_INTEGER
    if (item < MARK_PITCH)
        lineMarks[mine][item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    bool hasSpecial = false;
#pragma unroll
    for (int i = 0; i < 16; ++i)
        hasSpecial |= isSpecial(v[i].x) || isSpecial(v[i].y);
    uint myNans = 0;
    if (hasSpecial) {
        uint specials = 0;
#pragma unroll
        for (int i = 0; i < 16; ++i) {
            const bool inUpper = isSpecial(v[i].x), inLower = isSpecial(v[i].y);
            specials |= (inUpper + 2u * inLower) << 2 * i;
            myNans |= (isnan(v[i].x) + 2u * isnan(v[i].y)) << 2 * i;
            v[i] = (Complex)(inUpper ? 0 : v[i].x, inLower ? 0 : v[i].y);
        }
        // Point i of an item is in segment 2 i or the next.
        const uint others = specials & ~myNans;
        atomic_or(&lineMarks[mine][0], ((others | others >> 1) & 0x55555555) * markOf(item));
        atomic_or(&lineMarks[mine][1], myNans);
    }
#endif
    transform(v, slots[mine], item, twiddles);
    if (!exists)
        return;
    const size_t place = (size_t)line.strip * rows + line.row;
#pragma unroll
    for (int i = 0; i < 16; ++i)
        spectra[place * LENGTH + item + i * ITEMS] = v[i];
#if !SRC_IS_INTEGER
    if (item < MARK_PITCH)
        marks[place * MARK_PITCH + item] = lineMarks[mine][item];
    if (lineMarks[mine][1])
        nans[place * ITEMS + item] = myNans;
#endif
}

#else

/// `spectra` has its real and imaginary parts swapped.
__kernel GROUP_SHAPE(ITEMS* LINES, 1) void restoreRows(
    __global const SRC* restrict src, __global DST* restrict dst, Layout layout, Batch batch,
    __global const Complex* restrict twiddles, __global const Complex* restrict spectra,
    __global const uint* restrict marks, __global const uint* restrict nans,
    __global const WORK* restrict weights, WORK scale, WORK delta) {
    __local Complex slots[LINES][PADDED_LENGTH];
    __local uint windowMarks[LINES][MARK_PITCH], windowNans[LINES][ITEMS];
    const uint item = get_local_id(0) % ITEMS, mine = get_local_id(0) / ITEMS;
    const Line line = lineOfItem(layout, batch);
    const bool exists = line.row < batch.rows;
    const uint row = exists ? line.row : 0;
    const int cols = min(LENGTH - layout.kernelCols + 1, layout.dstCols - line.start.x);

    Complex v[16];
#pragma unroll
    for (int i = 0; i < 16; ++i)
        v[i] = spectra[((size_t)line.strip * batch.rows + row) * LENGTH + item + i * ITEMS];
#if !SRC_IS_INTEGER
    const size_t place = (size_t)line.strip * (batch.rows + layout.kernelRows - 1) + row;
    marks += place * MARK_PITCH;
    uint2 found = 0;
    for (int y = item; y < layout.kernelRows; y += ITEMS)
        found |= ((__global const uint2*)marks)[y];
    if (item < MARK_PITCH)
        windowMarks[mine][item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (found.x | found.y) {
        atomic_or(&windowMarks[mine][0], found.x);
        atomic_or(&windowMarks[mine][1], found.y);
    }
#endif
    transform(v, slots[mine], item, twiddles);
#pragma unroll
    for (int i = 0; i < 16; ++i)
        v[i] = v[i].yx * scale + delta;
#if !SRC_IS_INTEGER
    const bool coversNan = windowMarks[mine][1];
    if (coversNan) {
        uint below = 0;
#pragma unroll 4
        for (int y = 0; y < layout.kernelRows; ++y)
            below |= marks[y * MARK_PITCH + 1] ? nans[(place + y) * ITEMS + item] : 0;
        windowNans[mine][item] = below;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (coversNan) {
        uint covered = 0;
#pragma unroll 4
        for (uint x = item; x < item + layout.kernelCols; ++x)
            covered |= x < LENGTH ? windowNans[mine][x % ITEMS] >> x / ITEMS * 2 : 0;
#pragma unroll
        for (int i = 0; i < 16; ++i)
            v[i] =
                (Complex)(covered >> 2 * i & 1 ? NAN : v[i].x, covered >> 2 * i & 2 ? NAN : v[i].y);
    }
    if (exists && windowMarks[mine][0]) {
        // Registers cannot be indexed in a loop, so the terms pass through local memory.
        __local WORK* terms = (__local WORK*)slots[mine];
#pragma unroll 1
        for (int i = 0; i < 32; ++i) {
            const int x = item + i / 2 * ITEMS;
            const Tile at = {line.start.x + x, line.start.y + i % 2 * batch.rows,
                             line.start.channel};
            terms[2 * x + i % 2] = x < cols ? specialTerms(src, layout, weights, at, x, marks) : 0;
        }
#pragma unroll
        for (int i = 0; i < 16; ++i)
            v[i] += vload2(item + i * ITEMS, terms);
    }
#endif
    if (!exists)
        return;
    dst += destinationOffset(layout, line.start.x + item, line.start.y, line.start.channel);
    const bool hasLower = line.start.y + batch.rows < layout.dstRows;
    __global DST* lower = dst + batch.rows * layout.dstStep;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
        const bool isInside = (int)item + i * ITEMS < cols;
        if (isInside)
            dst[i * ITEMS * layout.channels] = toDestination(v[i].x);
        if (isInside && hasLower)
            lower[i * ITEMS * layout.channels] = toDestination(v[i].y);
    }
}

#endif
