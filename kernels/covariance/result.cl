// From sums about a pivot to means and covariances.
#ifndef CVX_COVARIANCE_RESULT
#define CVX_COVARIANCE_RESULT

#include "covariance/samples.cl"

/// Mirrors Targets in opencl.cpp. A matrix's samples are its rows.
typedef struct {
    View covar, meanX, meanY, about;
    long ddof;
} Targets;

#define RESULT_PARAMETERS                                                                          \
    const Targets targets, global uchar *covar, global uchar *meanX, global uchar *meanY,          \
        global const uchar *about, real weightSum, real divisor
#define RESULT_ARGUMENTS targets, covar, meanX, meanY, about, weightSum, divisor

#define RESULT_AT(array, view, set, row, column)                                                   \
    (*(global RESULT*)((array) + (view).offset + (set) * (view).setStep +                          \
                       (row) * (view).sampleStep + (column) * (view).variableStep))

typedef struct {
#if EXACT
    ulong sum, shift;  // The shift is the whole number nearest the mean.
#endif
    real rest;     // The sum about the pivot, or about the shift, scaled.
    real offset;   // `rest` over the weight.
    real unscale;  // A power of two.
    real away;     // How far the mean is from the one that the caller gave.
} Column;

/// Moves a centre to the mean of what was tallied about it, unscaled, and returns the sum about it.
INLINE total recentre(Centre* centre, Tally tally, real weight) {
#if CENTRE == CENTRE_CHECKED
    const pivot_t first = centre->pivot;
    centre->pivot += valueOf(tally.sum) / weight;
    centre->scale = scaleFor(tally.largest, 14, 126);
    const lane rest = fma((lane)(first - centre->pivot), (lane)weight, valueOf(tally.sum));
    return totalOf(((lane2)(rest * (lane)centre->scale, 0)));
#else
    return tally.sum;
#endif
}

/// Also writes the variable's mean, if `writesMean`.
INLINE Column columnOf(RESULT_PARAMETERS, total sum, Centre centre, real weight, ulong count,
                       uint set, bool second, uint variable, bool writesMean) {
    Column column;
#if EXACT
    column.sum = sum;
    column.shift = convert_ulong_rte((real)sum / weight);
    column.rest = (long)(sum - column.shift * count);
    const real pivot = (int)column.shift + T_MIN;
#else
    column.rest = valueOf(sum);
    const pivot_t pivot = centre.pivot;
#endif
    column.unscale = SCALED ? ldexp((real)1, -ilogb(centre.scale)) : 1;
    column.offset = column.rest / weight;
    const real offset = column.offset * column.unscale;
    const real given = about ? RESULT_AT(about, targets.about, 0, 0, variable) : 0;
    column.away = about || ABOUT_ZERO ? (pivot - given) + offset : 0;

    global uchar* mean = second ? meanY : meanX;
    const View view = second ? targets.meanY : targets.meanX;
    if (writesMean && mean) {
        const RESULT rounded = pivot + offset;
        RESULT_AT(mean, view, set, 0, variable) = rounded;
        // A mean with a second row gets what the rounding took away.
        if (view.sampleStep)
            RESULT_AT(mean, view, set, 1, variable) = (pivot - rounded) + offset;
    }
    return column;
}

INLINE RESULT covarianceOf(total product, Column a, Column b, ulong count, real factor) {
#if EXACT
    // Terms may wrap around, but their sum is small and comes out exact.
    const real centredProduct =
        (long)(product - a.shift * b.sum - b.shift * a.sum + count * a.shift * b.shift);
#else
    const real centredProduct = valueOf(product);
#endif
    return (centredProduct - a.rest * b.offset) * factor * a.unscale * b.unscale;
}

/// What a mean that the caller gave adds to an entry.
INLINE real pullOf(Column a, Column b, real weight, real factor) {
    return weight * factor * a.away * b.away;
}

#endif
