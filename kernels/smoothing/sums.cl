// The arithmetic of a window's sum. It has the parameters of image/pixels.cl, and:
//   INTEGER_SUMS  whether to sum in 64-bit integers, and not in the work depth
#include "image/pixels.cl"

#if INTEGER_SUMS
typedef long Summary;
#else
typedef WORK Summary;
#endif

/// Floating-point pixels are multiplied by `weight`, so that no sum overflows unless its result
/// does. `scale` makes up for that. Integer sums are divided by `divisor` for an integer result.
#define PARAMETERS                                                                                 \
    __global const SRC *restrict src, __global DST *restrict dst, Layout layout, WORK weight,      \
        WORK scale, int divisor
#define ARGUMENTS src, dst, layout, weight, scale, divisor

INLINE Summary merged(Summary a, Summary b) {
    return a + b;
}

INLINE Summary weighed(SRC pixel, WORK weight) {
#if SRC_IS_INTEGER
    return pixel;
#else
    return workOf(pixel) * weight;
#endif
}

INLINE DST resultOf(Summary sum, WORK scale, int divisor) {
#if INTEGER_SUMS && DST_DEPTH < CV_32F
    const ulong size = abs(sum), whole = size / divisor;
    const long rounded = whole + (2 * (size - whole * divisor) + (whole & 1) > divisor);
    return JOIN(JOIN(convert_, DST), _sat)(sum < 0 ? -rounded : rounded);
#else
    return toDestination((WORK)sum * scale);
#endif
}
