// Two doubles at once. SSE2 is part of every x86-64; elsewhere the compiler does what it can.
// Both round as plain doubles do. Where either is NaN, `least` and `most` give their second.

#pragma once

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>

struct Pair {
    __m128d both;
    double first() const { return _mm_cvtsd_f64(both); }
    double second() const { return _mm_cvtsd_f64(_mm_unpackhi_pd(both, both)); }
    void store(double *to) const { _mm_storeu_pd(to, both); }
};

static inline Pair pair(double first, double second) { return {_mm_set_pd(second, first)}; }
static inline Pair pair_at(const double *from) { return {_mm_loadu_pd(from)}; }
static inline Pair operator+(Pair a, Pair b) { return {_mm_add_pd(a.both, b.both)}; }
static inline Pair operator-(Pair a, Pair b) { return {_mm_sub_pd(a.both, b.both)}; }
static inline Pair operator*(Pair a, Pair b) { return {_mm_mul_pd(a.both, b.both)}; }
static inline Pair least(Pair a, Pair b) { return {_mm_min_pd(a.both, b.both)}; }
static inline Pair most(Pair a, Pair b) { return {_mm_max_pd(a.both, b.both)}; }

// `value` where a <= b, and else 0.
static inline Pair if_at_most(Pair a, Pair b, Pair value) {
    return {_mm_and_pd(_mm_cmple_pd(a.both, b.both), value.both)};
}

#else

struct Pair {
    double a, b;
    double first() const { return a; }
    double second() const { return b; }
    void store(double *to) const { to[0] = a, to[1] = b; }
};

static inline Pair pair(double first, double second) { return {first, second}; }
static inline Pair pair_at(const double *from) { return {from[0], from[1]}; }
static inline Pair operator+(Pair p, Pair q) { return {p.a + q.a, p.b + q.b}; }
static inline Pair operator-(Pair p, Pair q) { return {p.a - q.a, p.b - q.b}; }
static inline Pair operator*(Pair p, Pair q) { return {p.a * q.a, p.b * q.b}; }
static inline Pair least(Pair p, Pair q) { return {p.a < q.a ? p.a : q.a, p.b < q.b ? p.b : q.b}; }
static inline Pair most(Pair p, Pair q) { return {p.a > q.a ? p.a : q.a, p.b > q.b ? p.b : q.b}; }

static inline Pair if_at_most(Pair p, Pair q, Pair value) {
    return {p.a <= q.a ? value.a : 0, p.b <= q.b ? value.b : 0};
}

#endif

static inline Pair twice(double value) { return pair(value, value); }
