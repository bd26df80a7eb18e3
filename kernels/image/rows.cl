// Reading a source along its rows, for an item of a CPU that does a whole tile.
#ifndef CVX_IMAGE_ROWS_CL
#define CVX_IMAGE_ROWS_CL

#include "image/pixels.cl"

/// For a loop over elements of `type`, which then takes a line of the cache at a time.
#define IN_LINES(type) ELEMENTS_AT_ONCE(64 / sizeof(type))

/// Calls TAKE(to[i], element) for `count` pixels, from column `left` on, of row `y` of `src`, which
/// has `layout` and the type `Element`. The elements of a constant border are CONSTANT(channel).
#define READ_ROW(Element, to, left, y, count, TAKE, CONSTANT)                                      \
    {                                                                                              \
        const long row = rowOffset(layout, y), channels = layout.channels;                         \
        const int x = layout.originX + (left);                                                     \
        const int first = row < 0 ? (count) : clamp(-x, 0, count);                                 \
        const int end = clamp(layout.srcCols - x, first, count);                                   \
        IN_LINES(*(to))                                                                            \
        for (long i = first * channels; i < end * channels; ++i)                                   \
            TAKE((to)[i], src[row + x * channels + i]);                                            \
        for (int side = 0; side < 2; ++side) {                                                     \
            const int from = side ? end : 0, until = side ? (count) : first;                       \
            /* Such a border is one pixel all along. */                                            \
            const bool isEven = row < 0 || layout.border <= CVX_BORDER_REPLICATE;                  \
            for (int i = from; i < (isEven ? min(from + 1, until) : until); ++i) {                 \
                const int column = row < 0 ? -1 : columnOffset(layout, (left) + i, 0);             \
                for (int channel = 0; channel < channels; ++channel) {                             \
                    const Element element =                                                        \
                        column < 0 ? CONSTANT(channel) : src[row + column + channel];              \
                    for (long at = i; at < (isEven ? until : i + 1); ++at)                         \
                        TAKE((to)[at * channels + channel], element);                              \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

#endif
