// The pass between those of fft_rows.cl. A group takes LINES columns of a tile of LENGTH rows.
// Defines: WIDTH, the columns of a strip. A column here is VECTOR of the image's.
#define SPACING LINES
#include "convolution/transform.cl"

/// Each strip of `from` has `fromRows` rows, and each of `to` has `toRows`, of which a tile gives
/// `tileRows`. Unless it `hasKernel`, the result is the forward transform alone.
__kernel GROUP_SHAPE(ITEMS* LINES,
                     1) void filterColumns(__global const Complex* restrict from,
                                           __global Complex* restrict to,
                                           __global const Factor* restrict twiddles,
                                           __global const Complex* restrict kernelSpectrum,
                                           int hasKernel, int fromRows, int toRows, int tileRows) {
    __local Complex slots[PADDED_LENGTH * LINES];
    const uint item = get_local_id(0) / LINES, mine = get_local_id(0) % LINES;
    const uint group = get_group_id(0), tiles = DIV_UP(toRows, tileRows);
    const uint column = group % (WIDTH / LINES) * LINES + mine, tile = group / (WIDTH / LINES);
    const size_t strip = tile / tiles;
    const int top = tile % tiles * tileRows;

    from += (strip * fromRows + top + item) * WIDTH + column;
    Complex v[16];
#pragma unroll
    for (int i = 0; i < 16; ++i)
        v[i] = top + (int)item + i * ITEMS < fromRows ? from[i * ITEMS * WIDTH] : (Complex)(0);
    kernelSpectrum += item * WIDTH + column;
#pragma unroll 1
    for (int pass = 0; pass < 2; ++pass) {
        transform(v, slots + mine, item, twiddles);
        if (pass == hasKernel)
            break;
#pragma unroll
        for (int i = 0; i < 16; ++i)
            v[i] = swapped(timesConjugate(v[i], kernelSpectrum[i * ITEMS * WIDTH]));
    }
    to += (strip * toRows + top + item) * WIDTH + column;
    const int rows = min(tileRows, toRows - top);
#pragma unroll
    for (int i = 0; i < 16; ++i)
        if ((int)item + i * ITEMS < rows)
            to[i * ITEMS * WIDTH] = v[i];
}
