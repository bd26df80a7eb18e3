// The sum of each window, times a scale. It has the parameters of image/sliding.cl and sums.cl.
#include "image/columns.cl"
#include "smoothing/sums.cl"

INLINE Summary summaryOf(PARAMETERS, Place place, int channel) {
    return weighed(pixelOrZero(src + layout.srcOffset, layout.srcStep, place), weight);
}

INLINE void storeColumn(PARAMETERS, int x, int top, int rows, __local const Summary* sums,
                        int pitch) {
    dst += layout.dstOffset + top * layout.dstStep + x;
    UNROLL for (int y = 0; y < BLOCK; ++y, dst += layout.dstStep) {
        if (y < rows)
            *dst = resultOf(sums[y * pitch], scale, divisor);
    }
}

#include "image/sliding.cl"
