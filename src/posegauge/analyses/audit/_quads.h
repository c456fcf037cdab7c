// Four floats at once. Compilers do not keep sums over a loop in vector registers by themselves.
#pragma once
#include <cstring>

#if defined(__GNUC__)
typedef float Quad __attribute__((vector_size(16)));
#else
struct Quad {
    float lanes[4];
};
#define PG_QUAD_OPERATOR(op)                                   \
    static inline Quad operator op(Quad a, Quad b) {           \
        for (int i = 0; i < 4; i++) a.lanes[i] op##= b.lanes[i]; \
        return a;                                              \
    }
PG_QUAD_OPERATOR(+)
PG_QUAD_OPERATOR(-)
PG_QUAD_OPERATOR(*)
#endif

static inline Quad quad_of(float value) { return Quad{value, value, value, value}; }

static inline Quad quad_at(const float *values) {
    Quad quad;
    std::memcpy(&quad, values, sizeof quad);
    return quad;
}

static inline void store_quad(float *values, Quad quad) { std::memcpy(values, &quad, sizeof quad); }
