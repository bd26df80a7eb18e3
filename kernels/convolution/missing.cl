// The steps before and after a correlation that leaves missing pixels out. An item has one element.
#include "convolution/pixels.cl"

/// Writes the pixels that the outputs of `layout` read, borders included, as two continuous images:
/// `values` with zeros for missing pixels, and `presence` with zeros there and ones elsewhere.
/// `maskArea` is the corner and size of the mask in the source, and is empty if there is none.
__kernel void splitMissing(__global const SRC* src, Layout layout, __global const uchar* mask,
                           long maskOffset, long maskStep, int4 maskArea, __global WORK* values,
                           __global WORK* presence) {
    const int x = get_global_id(0) / layout.channels, y = get_global_id(1);
    const int column = columnOffset(layout, x, get_global_id(0) % layout.channels);
    const WORK value = readPixel(src, rowOffset(layout, y), column);
    const int maskX = borderIndex(layout.originX + x, layout.srcCols, layout.border) - maskArea.x;
    const int maskY = borderIndex(layout.originY + y, layout.srcRows, layout.border) - maskArea.y;
    const bool hasMask = (uint)maskX < (uint)maskArea.z && (uint)maskY < (uint)maskArea.w;
    const bool isMissing =
        isnan(value) || (hasMask && !mask[maskOffset + maskY * maskStep + maskX]);
    const size_t index = y * get_global_size(0) + get_global_id(0);
    values[index] = isMissing ? 0 : value;
    presence[index] = !isMissing;
}

// The hint keeps Intel's CPU compiler (2026.2) from vectorising across work items, which gives
// wrong sums.
#ifdef INTEL_DEVICE
#define ITEM_BY_ITEM __attribute__((vec_type_hint(float4)))
#else
#define ITEM_BY_ITEM
#endif

/// Divides the correlation of the values by that of the presence, whose window holds `counts`
/// pixels. A small divisor would magnify the error of a fast algorithm, so it is summed anew.
__kernel ITEM_BY_ITEM void renormalise(__global DST* dst, Layout layout,
                                       __global const WORK* values, __global const WORK* presence,
                                       __global const WORK* sums, __global const WORK* coverages,
                                       __global const WORK* counts, __global const WORK* weights,
                                       WORK weightSum, WORK leastCoverage, WORK delta) {
    const size_t x = get_global_id(0), y = get_global_id(1), index = y * get_global_size(0) + x;
    const size_t step = (size_t)(layout.dstCols + layout.kernelCols - 1) * layout.channels;
    WORK sum = sums[index], coverage = coverages[index];
    if (fabs(coverage) < leastCoverage) {
        sum = coverage = 0;
        const int rows = counts[index] > (WORK)0.5f ? layout.kernelRows : 0;
        for (int row = 0; row < rows; ++row) {
            WORK rowSum = 0, rowCoverage = 0;
            size_t at = (y + row) * step + x;
#pragma unroll 8
            for (int tap = 0; tap < layout.kernelCols; ++tap, ++weights, at += layout.channels) {
                rowSum += *weights * values[at];
                rowCoverage += *weights * presence[at];
            }
            sum += rowSum;
            coverage += rowCoverage;
        }
    }
    const WORK result = coverage == 0 ? (WORK)NAN : sum / coverage * weightSum + delta;
    dst[layout.dstOffset + y * layout.dstStep + x] = toDestination(result);
}
