// The sum of each window on a CPU, times a scale. It has the parameters of sums.cl, and:
//   RUNS_DOWN  whether the sums of columns are exact, so that a running one may subtract
#include "image/rows.cl"
#include "smoothing/sums.cl"

#define TAKE(sum, element) sum = weighed(element, weight)
#define TAKE_TIMES(sum, element) sum += sign * weighed(element, weight)
#define ZERO(channel) 0

INLINE void makeRow(PARAMETERS, int left, int top, int y, int count, __global Summary* sums) {
#if RUNS_DOWN
    // The first window takes all its rows. A later one loses a row, and then gains one.
    for (int turn = 0; turn < (y == 0 ? layout.kernelRows : 2); ++turn) {
        const Summary sign = y > 0 && turn == 0 ? -1 : 1;
        const int taken = top + (y == 0 ? turn : y - 1 + turn * layout.kernelRows);
        READ_ROW(SRC, sums, left, taken, count, TAKE_TIMES, ZERO)
    }
#else
    READ_ROW(SRC, sums, left, top + y, count, TAKE, ZERO)
#endif
}

INLINE void storeRow(PARAMETERS, int left, int y, long count, __global const Summary* sums) {
    dst += destinationOffset(layout, left, y, 0);
    IN_LINES(Summary)
    for (long i = 0; i < count; ++i)
        dst[i] = resultOf(sums[i], scale, divisor);
}

#include "image/ring.cl"
