// A fixed threshold.
//   T  the type of an element
//   LANES  the elements of a vector
//   VECTORS  those of an item
#include "common/fp64.cl"
#include "image/plane.cl"

typedef JOIN(T, LANES) Values;

typedef struct {
    T level, above, below, unused;
} Levels;

/// The twin of the flags in paths.hpp.
enum { KEEPS_ABOVE = 1, KEEPS_BELOW = 2, NAN_IS_ABOVE = 4 };

/// `Type` is T or Values.
#define APPLY(Type, pixels)                                                                        \
    ((flags & NAN_IS_ABOVE ? !((pixels) <= (Type)levels.level) : (pixels) > (Type)levels.level)    \
         ? (flags & KEEPS_ABOVE ? (pixels) : (Type)levels.above)                                   \
         : (flags & KEEPS_BELOW ? (pixels) : (Type)levels.below))

INLINE Values apply(Values pixels, Levels levels, int flags) {
    return APPLY(Values, pixels);
}

INLINE T applyToOne(T pixel, Levels levels, int flags) {
    return APPLY(T, pixel);
}

kernel WITHOUT_VECTORISER void applyThreshold(global const uchar* src, Plane srcPlane,
                                              global uchar* dst, Plane dstPlane, int width,
                                              int rows, Levels levels, int flags) {
    const uint item = get_global_id(0), span = VECTORS * LANES;
    const uint across = (width + span - 1) / span, x = item % across * span, y = item / across;
    if (y >= (uint)rows)
        return;
    global const T* from = rowOf(const T, src, srcPlane, y) + x;
    global T* to = rowOf(T, dst, dstPlane, y) + x;
    const uint length = min(width - x, span);
#if VECTORS > 1
    // A processor's compiler splits vectors that may be unaligned, but joins these.
    ELEMENTS_AT_ONCE(LANES)
    for (long i = 0; i < length; ++i)
        to[i] = applyToOne(from[i], levels, flags);
#else
    if (isAligned((size_t)from | (size_t)to, sizeof(Values))) {
        for (uint i = 0; i < length / LANES; ++i)
            ((global Values*)to)[i] = apply(((global const Values*)from)[i], levels, flags);
    } else {
        for (uint i = 0; i < length / LANES; ++i)
            JOIN(vstore, LANES)(apply(JOIN(vload, LANES)(i, from), levels, flags), i, to);
    }
    for (uint i = length / LANES * LANES; i < length; ++i)
        to[i] = applyToOne(from[i], levels, flags);
#endif
}
