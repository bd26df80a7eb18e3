// The steps between the correlations of a Richardson-Lucy iteration. An item has four elements of a
// row, a quarter of it apart, so that several loads are under way at once.
#include "convolution/pixels.cl"

#define ELEMENTS 4

/// Replaces `blurred`, the destination of `layout`, by the ratio of the source to it.
__kernel void compareWithObserved(__global const SRC* restrict src, Layout layout,
                                  __global WORK* restrict blurred, WORK leastBlurred,
                                  WORK leastShare, WORK unknownRatio) {
    const size_t width = (size_t)layout.dstCols * layout.channels, y = get_global_id(1);
    src += layout.srcOffset + y * layout.srcStep;
    blurred += y * layout.dstStep;
    WORK observed[ELEMENTS], expected[ELEMENTS];
#pragma unroll
    for (int i = 0; i < ELEMENTS; ++i) {
        const size_t x = get_global_id(0) + i * get_global_size(0);
        observed[i] = x < width ? src[x] : 0;
        expected[i] = x < width ? blurred[x] : 0;
    }
#pragma unroll
    for (int i = 0; i < ELEMENTS; ++i) {
        const size_t x = get_global_id(0) + i * get_global_size(0);
        const WORK divisor = fmax(fmax(expected[i], leastBlurred), observed[i] * leastShare);
        const WORK ratio = fmax(observed[i], (WORK)0) / divisor;
        if (x < width)
            blurred[x] = fabs(observed[i]) < (WORK)NO_DATA ? ratio : unknownRatio;
    }
}

/// Multiplies `estimate` by `correction`. Their rows are `step` elements apart.
__kernel void correctEstimate(__global WORK* restrict estimate,
                              __global const WORK* restrict correction, int width, int step) {
    const size_t row = get_global_id(1) * step;
    WORK products[ELEMENTS];
#pragma unroll
    for (int i = 0; i < ELEMENTS; ++i) {
        const size_t x = get_global_id(0) + i * get_global_size(0);
        products[i] = x < width ? estimate[row + x] * fmax(correction[row + x], (WORK)0) : 0;
    }
#pragma unroll
    for (int i = 0; i < ELEMENTS; ++i) {
        const size_t x = get_global_id(0) + i * get_global_size(0);
        if (x < width)
            estimate[row + x] = products[i];
    }
}

__kernel void startEstimate(__global WORK* estimate, int step) {
    const size_t x = get_global_id(0) * ELEMENTS;
    if (x < step)
        vstore4((JOIN(WORK, 4))(1), 0, estimate + get_global_id(1) * step + x);
}
