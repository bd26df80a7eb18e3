// The direct and separable algorithms for few taps on a CPU, with the channels left interleaved.
// It has the parameters of image/pixels.cl.
#include "image/rows.cl"

typedef WORK Summary;

/// `weights` has one for each of the ring's look-ups.
#define PARAMETERS                                                                                 \
    __global const SRC *src, __global DST *dst, Layout layout, __global const WORK *weights,       \
        WORK delta
#define ARGUMENTS src, dst, layout, weights, delta
#define WEIGHT(lookup) weights[lookup]
#define merged(a, b) ((a) + (b))

#define TAKE(value, element) value = workOf(element)
#define ZERO(channel) 0

INLINE void makeRow(PARAMETERS, int left, int top, int y, int count,
                    __global WORK* values){READ_ROW(SRC, values, left, top + y, count, TAKE, ZERO)}

INLINE void storeRow(PARAMETERS, int left, int y, long count, __global const WORK* sums) {
    dst += destinationOffset(layout, left, y, 0);
    IN_LINES(WORK)
    for (long i = 0; i < count; ++i)
        dst[i] = toDestination(sums[i] + delta);
}

#include "image/ring.cl"
