// The small macros that built-in kernels share.
#ifndef CVX_COMMON_MACROS
#define CVX_COMMON_MACROS

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define UNROLL _Pragma("unroll")
#define INLINE static inline __attribute__((always_inline))

#endif
