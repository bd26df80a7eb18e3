// Makes each of up to 16 images a row of one matrix. A launch costs about as much as copying one
// image.
#include "common/macros.cl"

#define IMAGES 16

/// In bytes. Mirrors Placement in stack.cpp.
typedef struct {
    long offset, step;
} Placement;

typedef struct {
    Placement of[IMAGES];
} Placements;

#define FOUR(f, n) f(n##0), f(n##1), f(n##2), f(n##3)
#define EACH(f) FOUR(f, a), FOUR(f, b), FOUR(f, c), FOUR(f, d)
#define PARAMETER(name) global const uchar* restrict name
#define ARGUMENT(name) name

/// A work item writes 16 bytes, to a multiple of which the rows of `stack` are padded.
kernel void stackImages(EACH(PARAMETER), const Placements placements, long rowBytes,
                        long imageBytes, global uint4* restrict stack, int firstRow) {
    const long first = 16 * (long)get_global_id(0);
    if (first >= imageBytes)
        return;
    global const uchar* const images[] = {EACH(ARGUMENT)};
    global const uchar* source = 0;
    long step = 0;
    // An index that is not constant would put both arrays in memory.
    UNROLL for (int k = 0; k < IMAGES; ++k) {
        if (k == get_global_id(1))
            source = images[k] + placements.of[k].offset, step = placements.of[k].step;
    }
    const long row = step == rowBytes ? 0 : first / rowBytes,
               length = step == rowBytes ? imageBytes : rowBytes;
    long left = length - (first - row * length);
    source += row * step + (length - left);

    uint words[4] = {0, 0, 0, 0};
    if (left >= 16 && (size_t)source % 16 == 0) {
        vstore4(*(global const uint4*)source, 0, words);
    } else if (left >= 16 && (size_t)source % 4 == 0) {
        vstore4(vload4(0, (global const uint*)source), 0, words);
    } else {
        UNROLL for (int k = 0; k < 16; ++k) {
            if (first + k < imageBytes)
                words[k / 4] |= (uint)*source << k % 4 * 8;
            source += left > 1 ? 1 : 1 + step - length;
            left = left > 1 ? left - 1 : length;
        }
    }
    stack[(firstRow + get_global_id(1)) * ((imageBytes + 15) / 16) + get_global_id(0)] =
        vload4(0, words);
}
