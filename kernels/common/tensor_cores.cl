// What the kernels for NVIDIA's tensor cores share. Defines: PTX.
#ifndef CVX_COMMON_TENSOR_CORES
#define CVX_COMMON_TENSOR_CORES

#include "common/macros.cl"

/// Two halves in one word, `first` in its low bits.
INLINE uint packHalves(float first, float second) {
    uint packed;
#if PTX
    __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(second), "f"(first));
#else
    vstore_half2((float2)(first, second), 0, (private half*)&packed);
#endif
    return packed;
}

// Each macro is the inside of an __asm__ statement in which a warp adds a product of matrices to
// 16 x 8 sums. An item has four of them in the array `sums`, and its share of the factors in `a`
// and `b`. The caller decides whether the statement is volatile, which fixes the order of products.

// clang-format off
#define SUMS_IN(kind, sums) kind((sums)[0]), kind((sums)[1]), kind((sums)[2]), kind((sums)[3])

#define PRODUCT_OF_WORDS(shapeAndTypes, kind, sums, a, b0, b1)                                     \
    "mma.sync.aligned." shapeAndTypes                                                              \
    " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                             \
    : SUMS_IN(kind, sums) : "r"((a).x), "r"((a).y), "r"((a).z), "r"((a).w), "r"(b0), "r"(b1)

#define PRODUCT_OF_BYTES(sums, a, b0, b1)                                                          \
    PRODUCT_OF_WORDS("m16n8k32.row.col.s32.u8.u8.s32", "+r", sums, a, b0, b1)

#define PRODUCT_OF_HALVES(sums, a, b0, b1)                                                         \
    PRODUCT_OF_WORDS("m16n8k16.row.col.f32.f16.f16.f32", "+f", sums, a, b0, b1)

#define PRODUCT_OF_TF32(sums, a, b0, b1)                                                           \
    PRODUCT_OF_WORDS("m16n8k8.row.col.f32.tf32.tf32.f32", "+f", sums, a, b0, b1)

#define PRODUCT_OF_DOUBLES(sums, a0, a1, b)                                                        \
    "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"                                             \
    " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"                                         \
    : SUMS_IN("+d", sums) : "d"(a0), "d"(a1), "d"(b)
// clang-format on

#endif
