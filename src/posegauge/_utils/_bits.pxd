# What processors do in one instruction, and C++ has no common name for.

from libc.stdint cimport uint64_t


cdef extern from *:
    """
    #include <stdint.h>
    #if defined(__GNUC__) && defined(__SIZEOF_INT128__)
    #define pg_trailing_zeros(x) __builtin_ctzll(x)
    #define pg_leading_zeros(x) __builtin_clzll(x)
    #define pg_high_product(a, b) ((uint64_t)(((unsigned __int128)(a) * (b)) >> 64))
    #else
    static inline int pg_trailing_zeros(uint64_t x) {
        int n = 0;
        while (!(x & 0xFF)) { x >>= 8; n += 8; }
        while (!(x & 1)) { x >>= 1; n++; }
        return n;
    }
    static inline int pg_leading_zeros(uint64_t x) {
        int n = 0;
        while (!(x >> 63)) { x <<= 1; n++; }
        return n;
    }
    static inline uint64_t pg_high_product(uint64_t a, uint64_t b) {
        uint64_t a0 = a & 0xFFFFFFFF, a1 = a >> 32, b0 = b & 0xFFFFFFFF, b1 = b >> 32;
        uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
        return a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & 0xFFFFFFFF)) >> 32);
    }
    #endif
    """
    int trailing_zeros "pg_trailing_zeros"(uint64_t) nogil
    int leading_zeros "pg_leading_zeros"(uint64_t) nogil
    uint64_t high_product "pg_high_product"(uint64_t, uint64_t) nogil
