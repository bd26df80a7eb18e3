#include "common/fp64.cl"

/// `covar` is continuous.
kernel void normalise(global const REAL* covar, global uchar* result, long offset, long step,
                      int size) {
    const int j = get_global_id(0), i = get_global_id(1);
    if (i >= size || j >= size)
        return;
    const REAL spread = sqrt(covar[i * (size + 1L)]) * sqrt(covar[j * (size + 1L)]);
    const REAL ratio = covar[(long)i * size + j] / spread;
    ((global REAL*)(result + offset + i * step))[j] = isnan(ratio) ? ratio
                                                      : i == j     ? 1
                                                               : clamp(ratio, (REAL)-1, (REAL)1);
}
