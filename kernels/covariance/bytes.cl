// Arithmetic on the four bytes of a word: one instruction each in PTX.
#ifndef CVX_COVARIANCE_BYTES
#define CVX_COVARIANCE_BYTES

#include "covariance/numbers.cl"

#define ONES 0x01010101u

INLINE uint dotBytes(uint a, uint b, uint sum) {
#if PTX
    __asm__("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
    return sum + dot_4x8packed_uu_uint(a, b);
#else
    // NVIDIA's and Intel's compilers make one instruction of this form.
    const uchar4 x = as_uchar4(a), y = as_uchar4(b);
    return sum + x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
#endif
}

/// The sum of the eight bytes of two words.
INLINE uint sumOfBytes(uint a, uint b) {
#if PTX
    return dotBytes(a, ONES, dotBytes(b, ONES, 0));
#else
    // Products with ones would become an addition for each byte.
    const uint even = 0x00ff00ffu;
    const uint halves = (a & even) + (a >> 8 & even) + (b & even) + (b >> 8 & even);
    return (halves & 0xffff) + (halves >> 16);
#endif
}

/// Each hexadecimal digit of `choice`, a constant, picks one of the eight bytes of `low` and
/// `high`.
INLINE uint pickBytes(uint low, uint high, uint choice) {
#if PTX
    uint picked;
    __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(choice));
    return picked;
#else
    const uchar4 places = (uchar4)(choice & 7, choice >> 4 & 7, choice >> 8 & 7, choice >> 12 & 7);
    return as_uint(shuffle2(as_uchar4(low), as_uchar4(high), places));
#endif
}

/// Four of those eight bytes, from the `first` on. The last is followed by the first.
INLINE uint bytesFrom(uint low, uint high, uint first) {
#if PTX
    return pickBytes(low, high, (0x3210 + 0x1111 * first) & 0x7777);
#else
    return (uint)rotate(upsample(high, low), (ulong)(64 - 8 * first));
#endif
}

/// Flipping the top bit makes a signed value unsigned, by adding a constant.
#define SIGN_BITS (T_MIN == 0 ? 0u : sizeof(T) == 1 ? 0x80808080u : 0x80008000u)

#endif
