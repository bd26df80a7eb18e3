// Merges two sets of moments (Chan, Golub and LeVeque). The layout is that of moments.hpp.
#include "common/fp64.cl"

/// a + b, where .x is a rounded value and .y what rounding took from it.
static inline double2 addSplit(double2 a, double2 b) {
    const double high = a.x + b.x, taken = high - a.x;
    const double low = ((a.x - (high - taken)) + (b.x - taken)) + (a.y + b.y);
    const double rounded = high + low;
    return (double2)(rounded, low - (rounded - high));
}

/// `a` is the heavier, and `b` may be null. A lone chunk has no remainder of its scatter.
kernel void mergeMoments(global const double* a, int aHasRemainder, global const double* b,
                         int bHasRemainder, global double* merged, int size, double share,
                         double pull) {
    const int j = get_global_id(0), i = get_global_id(1);
    if (j >= size)
        return;
#define GAP(k) (b ? (b[k] - a[k]) + (b[size + (k)] - a[size + (k)]) : 0)
    const long entry = (2L + i) * size + j, remainder = entry + (long)size * size;
    double2 sum = addSplit((double2)(a[entry], aHasRemainder ? a[remainder] : 0),
                           (double2)(b ? b[entry] : 0, bHasRemainder ? b[remainder] : 0));
    sum = addSplit(sum, (double2)(GAP(i) * GAP(j) * pull, 0));
    merged[entry] = sum.x;
    merged[remainder] = sum.y;
    if (i == 0) {
        const double2 mean = addSplit((double2)(a[j], a[size + j]), (double2)(GAP(j) * share, 0));
        merged[j] = mean.x;
        merged[size + j] = mean.y;
    }
}
