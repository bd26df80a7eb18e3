// The number types of one covariance program.
//   T        a stored value
//   lane     what products are formed in
//   total    a long sum of products: exact, or far more precise than a lane
//   real     what results are formed in
//   pivot_t  what a value is centred in; it holds every T exactly
#ifndef CVX_COVARIANCE_NUMBERS
#define CVX_COVARIANCE_NUMBERS

#include "common/strided.cl"

// How values are centred before they are multiplied.
#define CENTRE_NONE 0     // Integers: sums are exact, so they are centred afterwards.
#define CENTRE_FIRST 1    // On the first sample, where there is precision to spare; or ABOUT_ZERO.
#define CENTRE_CHECKED 2  // On a guess at the mean, and again on the mean if the guess was poor.

#define EXACT (CENTRE == CENTRE_NONE)
// Floats have little range, so each variable is also scaled by a power of two.
#define SCALED (CENTRE == CENTRE_CHECKED && LANE_BITS == 32)

typedef REAL real;
typedef PIVOT pivot_t;
#if LANE_BITS == 64
#define LANE double
#else
#define LANE float
#endif
typedef LANE lane;
typedef JOIN(LANE, 2) lane2;

/// Adds to a sum whose rounding error is carried in .y (Knuth's two-sum).
INLINE lane2 addCompensated(lane2 sum, lane term) {
    const lane high = sum.x + term, taken = high - sum.x;
    return (lane2)(high, sum.y + ((sum.x - (high - taken)) + (term - taken)));
}

#if EXACT
typedef ulong total;
#define asTotal as_ulong
#define addTerm(sum, term) ((sum) + (term))
#define addTotals(a, b) ((a) + (b))
#elif LANE_BITS == 64
typedef double total;
#define asTotal as_double
#define addTerm(sum, term) ((sum) + (term))
#define addTotals(a, b) ((a) + (b))
#define valueOf(sum) (sum)
#define totalOf(compensated) ((compensated).x + (compensated).y)
#else
typedef float2 total;
#define asTotal as_float2
#define addTerm addCompensated
INLINE total addTotals(total a, total b) {
    return addCompensated((float2)(a.x, a.y + b.y), b.x);
}
#define valueOf(sum) ((sum).x + (sum).y)
#define totalOf(compensated) (compensated)
#endif

// A total of products as it is kept in memory: half the traffic where 32 bits cannot overflow.
#if SHORT_PARTIALS
typedef uint partial;
#else
typedef total partial;
#endif

/// What one work group saw of one centred variable.
typedef struct {
    total sum;
#if CENTRE == CENTRE_CHECKED
    lane squares, largest;
#endif
} Tally;

INLINE Tally emptyTally(void) {
    Tally tally;
    tally.sum = 0;
#if CENTRE == CENTRE_CHECKED
    tally.squares = tally.largest = 0;
#endif
    return tally;
}

INLINE Tally addTallies(Tally a, Tally b) {
    a.sum = addTotals(a.sum, b.sum);
#if CENTRE == CENTRE_CHECKED
    a.squares += b.squares;
    a.largest = fmax(a.largest, b.largest);
#endif
    return a;
}

/// A variable is centred as (value - pivot) * scale.
typedef struct {
    pivot_t pivot, scale;
} Centre;

/// The power of two that brings `largest` just under 2^`exponent`.
INLINE pivot_t scaleFor(pivot_t largest, int exponent, int limit) {
    if (!SCALED || !(largest > 0) || isinf(largest))
        return 1;
    return ldexp((pivot_t)1, clamp(exponent - 1 - ilogb(largest), -126, limit));
}

INLINE lane centred(T value, Centre centre) {
#if SCALED
    return (lane)fma((pivot_t)value, centre.scale, -centre.pivot * centre.scale);
#else
    return (lane)((pivot_t)value - centre.pivot);
#endif
}

#endif
