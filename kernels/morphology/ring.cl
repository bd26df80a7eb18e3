// Erosion or dilation by any element on a CPU. It has the parameters of keys.cl.
#define GROUP 1
#include "image/rows.cl"
#include "morphology/keys.cl"

typedef BITS Summary;

#define TAKE_KEY(key, element) key = keyOf(bitsOf(element), rule.flip)
#define BORDER_ELEMENT(channel) borderPixel(value, channel)

INLINE Summary merged(Summary a, Summary b) {
    return larger(a, b);
}

INLINE void makeRow(PARAMETERS, int left, int top, int y, int count, __global Summary* keys){
    READ_ROW(SRC, keys, left, top + y, count, TAKE_KEY, BORDER_ELEMENT)}

INLINE void storeRow(PARAMETERS, int left, int y, long count, __global const Summary* keys) {
    __global SRC* to = dst + destinationOffset(layout, left, y, 0);
    __global const SRC* beside =
        other + rule.otherOffset + y * rule.otherStep + left * layout.channels;
    if (rule.combination == ALONE) {
        IN_LINES(SRC)
        for (long i = 0; i < count; ++i)
            to[i] = pixelOf(keys[i], rule.flip);
    } else {
        IN_LINES(SRC)
        for (long i = 0; i < count; ++i)
            to[i] = combined(pixelOf(keys[i], rule.flip), beside[i], rule.combination);
    }
}

#include "image/ring.cl"
