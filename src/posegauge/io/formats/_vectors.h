// Lists of plain numbers, 64 bytes at a time, on processors that have AVX2.
//
// A run starts where an item of a JSON list starts. It takes numbers without an exponent for as
// long as a comma or the closing bracket follows each directly, and leaves the rest to its caller.

#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

namespace vectors {

typedef const uint8_t *Cursor;

// `next` is behind the comma of the last number taken, or behind the bracket if `closed`.
struct Run {
    Cursor next;
    size_t count;
    bool closed;
};

// A run ends once it has BATCH numbers, and writes to no more than ROOM places.
enum { BATCH = 64, ROOM = BATCH + 40 };

}  // namespace vectors

#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
#include <immintrin.h>

#define PG_AVX2 __attribute__((target("avx2,fma,bmi,bmi2,lzcnt,popcnt")))
#define PG_AVX2_INLINE static inline PG_AVX2 __attribute__((always_inline))

namespace vectors {

static inline bool available() {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")
        && __builtin_cpu_supports("bmi2");
}

// A block, and the most that is read behind a number in it.
enum { REACH = 64 + 32 };

// One bit for each of 64 bytes. `ends` marks the comma or bracket behind each valid number.
struct Block {
    uint64_t digits, points, minuses, firsts, ends;
    bool closed;
};

PG_AVX2_INLINE __m256i load(const void *from) { return _mm256_loadu_si256((const __m256i *)from); }

PG_AVX2_INLINE __m256i equal(__m256i text, char mark) {
    return _mm256_cmpeq_epi8(text, _mm256_set1_epi8(mark));
}

PG_AVX2_INLINE __m256i are_digits(__m256i text) {
    // The addition makes '0' the lowest signed byte.
    __m256i moved = _mm256_add_epi8(text, _mm256_set1_epi8(128 - '0'));
    return _mm256_cmpgt_epi8(_mm256_set1_epi8(-128 + 10), moved);
}

PG_AVX2_INLINE __m256i are_spaces(__m256i text) {
    // Each of the four has its own low half-byte, under which it finds itself in the table.
    __m128i table = _mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', 0, 0, '\r', 0, 0);
    return _mm256_cmpeq_epi8(text, _mm256_shuffle_epi8(_mm256_set_m128i(table, table), text));
}

PG_AVX2_INLINE uint64_t bits(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

// Where eight set bits in a row begin.
PG_AVX2_INLINE uint64_t eights(uint64_t set) {
    set &= set >> 1;
    set &= set >> 2;
    return set & set >> 4;
}

// Drops the numbers that do not end before the first fault.
PG_AVX2_INLINE void cut(Block &block, uint64_t faults) {
    uint64_t kept = block.ends & (faults - 1) & ~faults;
    block.closed &= kept == block.ends;
    block.ends = kept;
}

// JSON's grammar of numbers, for all bytes at once: `set << 1` marks what follows the set.
PG_AVX2_INLINE Block block_at(Cursor p) {
    __m256i low = load(p), high = load(p + 32);
    uint64_t digits = bits(are_digits(low), are_digits(high));
    uint64_t zeros = bits(equal(low, '0'), equal(high, '0'));
    uint64_t points = bits(equal(low, '.'), equal(high, '.'));
    uint64_t commas = bits(equal(low, ','), equal(high, ','));
    uint64_t spaces = bits(are_spaces(low), are_spaces(high));
    uint64_t numbers = digits | points, firsts = digits & ~(numbers << 1);
    uint64_t others = ~(numbers | commas | spaces);
    uint64_t faults = ((numbers << 1 & ~numbers) ^ commas)  // a comma ends each, and nothing else
        | (points & ~(digits << 1)) | (points << 1 & ~digits)  // digits surround a point
        | (points & (digits + (points << 1)))  // the carry runs along the digits to a second point
        | ((firsts & zeros) << 1 & digits);
    Block block = {digits, points, 0, firsts, commas, false};
    if (faults | others) {
        block.minuses = bits(equal(low, '-'), equal(high, '-')) & digits >> 1;
        // "-0" is the integer 0, which has no sign.
        block.minuses &= ~(zeros >> 1) | points >> 2;
        faults |= others & ~block.minuses;
        cut(block, faults);
        uint64_t first = _blsi_u64(faults);
        block.closed = (first & digits << 1) && p[_tzcnt_u64(first)] == ']';
        block.ends |= block.closed ? first : 0;
    }
    return block;
}

PG_AVX2_INLINE void pass(Run &run, const Block &block) {
    run.next += 64 - _lzcnt_u64(block.ends);
    run.count += _mm_popcnt_u64(block.ends);
    run.closed = block.closed;
}

// Which numbers of a run are negative. They are few, so they get their signs afterwards.
struct Signs {
    uint8_t places[ROOM];
    size_t count = 0;

    PG_AVX2 void note(const Run &run, const Block &block) {
        for (uint64_t left = block.minuses; left; left = _blsr_u64(left)) {
            uint64_t before = _blsmsk_u64(left);
            if (block.ends & ~before)
                places[count++] = (uint8_t)(run.count + _mm_popcnt_u64(block.ends & before));
        }
    }

    void apply(double *out) const {
        for (size_t i = 0; i < count; i++) out[places[i]] = -out[places[i]];
    }
};

// From a digit in each byte, a number for each four bytes.
PG_AVX2_INLINE __m256i by_fours(__m256i digits) {
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    return _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
}

// In each half, two numbers of eight digits from `first`, and then two from `second`.
PG_AVX2_INLINE __m256i by_eights(__m256i first, __m256i second) {
    __m256i both = _mm256_packus_epi32(first, second);
    return _mm256_madd_epi16(both, _mm256_set1_epi32(1 << 16 | 10000));
}

PG_AVX2_INLINE __m256d lower(__m256i whole) {
    return _mm256_cvtepi32_pd(_mm256_castsi256_si128(whole));
}

PG_AVX2_INLINE __m256d upper(__m256i whole) {
    return _mm256_cvtepi32_pd(_mm256_extracti128_si256(whole, 1));
}

// Four numbers, each at the end of eight bytes. Both sides of the division are exact.
PG_AVX2_INLINE __m256d short_values(__m256i text) {
    __m256i before = _mm256_cmpgt_epi8(_mm256_set1_epi8('.'), text) | equal(text, '[');
    before |= _mm256_srli_epi64(before, 8);
    before |= _mm256_srli_epi64(before, 16);
    text = _mm256_andnot_si256(before | _mm256_srli_epi64(before, 32), text);
    // Read as digits, a 1 in the place of the point is the divisor.
    __m256i point = equal(text, '.'), divisor = _mm256_abs_epi8(point);
    __m256i whole = _mm256_add_epi64(divisor, _mm256_cmpgt_epi64(divisor, _mm256_setzero_si256()));
    __m256i digits = _mm256_subs_epu8(text, _mm256_set1_epi8('0'));
    digits = _mm256_blendv_epi8(digits, _mm256_slli_epi64(digits, 8), whole | point);
    __m256i both = _mm256_permute4x64_epi64(by_eights(by_fours(digits), by_fours(divisor)), 0xD8);
    return lower(both) / _mm256_max_pd(upper(both), _mm256_set1_pd(1));
}

PG_AVX2_INLINE bool is_short(const Block &block) {
    uint64_t numbers = block.digits | block.points;
    return !(eights(numbers) << 8 & numbers & ~0ULL >> _lzcnt_u64(block.ends));
}

// Numbers of up to eight bytes.
PG_AVX2_INLINE Run read_short(Cursor p, Cursor end, Block block, double *out) {
    uint64_t words[ROOM];
    Signs signs;
    Run run = {p, 0, false};
    do {
        uint64_t *word = words + run.count, left = block.ends;
        // Some words too many cost less than a branch for each.
        do {
            for (int i = 0; i < 8; i++, left = _blsr_u64(left))
                memcpy(word++, run.next - 8 + _tzcnt_u64(left), 8);
        } while (left);
        if (block.minuses) signs.note(run, block);
        pass(run, block);
        if (run.closed || run.count >= BATCH || end - run.next < REACH) break;
        block = block_at(run.next);
    } while (block.ends && is_short(block));
    memset(words + run.count, 0, 4 * 8);
    for (size_t i = 0; i < run.count; i += 4)
        _mm256_storeu_pd(out + i, short_values(load(words + i)));
    signs.apply(out);
    return run;
}

// 32 bytes around a number's point: 7 digits, the point as a 0, and 24 decimals, all by fours.
PG_AVX2_INLINE __m256i long_digits(Cursor point, size_t whole, size_t rest) {
    static const int64_t MASKS[12] = {0, 0, 0, 0, -1, -1, -1, -1, 0, 0, 0, 0};
    Cursor masks = (Cursor)MASKS;
    __m256i text = load(point - 7) & load(masks + 25 + whole) & load(masks + 57 - rest);
    return by_fours(_mm256_subs_epu8(text, _mm256_set1_epi8('0')));
}

// Stores four numbers, and gives a bit for each that is too close to a tie to be sure of.
PG_AVX2_INLINE int store_long(const __m256i *digits, double *out) {
    __m256 first = _mm256_castsi256_ps(by_eights(digits[0], digits[1]));
    __m256 second = _mm256_castsi256_ps(by_eights(digits[2], digits[3]));
    __m256i even = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88));
    __m256i odd = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xDD));
    __m256d scale = _mm256_set1_pd(1e8), inverse = _mm256_set1_pd(1e-8);
    // The number times 1e8 is head + tail, of which the head is exact and the tail is under 1.
    __m256d head = _mm256_fmadd_pd(lower(even), _mm256_set1_pd(1e7), lower(odd));
    __m256d tail = _mm256_fmadd_pd(upper(even), scale, upper(odd)) * _mm256_set1_pd(1e-16);
    __m256d guess = (head + tail) * inverse;
    // What the guess lacks is known to within 2^-50. Both ends of a wider range must round alike.
    __m256d rest = _mm256_fnmadd_pd(guess, scale, head) + tail;
    __m256d doubt = _mm256_min_pd(head + tail, _mm256_set1_pd(1.0 / (1ULL << 48)));
    __m256d least = _mm256_fmadd_pd(rest - doubt, inverse, guess);
    __m256d most = _mm256_fmadd_pd(rest + doubt, inverse, guess);
    _mm256_storeu_pd(out, least);
    return _mm256_movemask_pd(_mm256_cmp_pd(least, most, _CMP_NEQ_OQ));
}

// The run of only the first `count` numbers.
static Run shortened(Cursor p, size_t count) {
    for (size_t commas = 0; commas < count; p++) commas += *p == ',';
    return Run{p, count, false};
}

// Numbers with up to 7 digits before the point and 23 behind it.
PG_AVX2_INLINE Run read_long(Cursor p, Cursor end, Block block, double *out) {
    __m256i digits[ROOM];
    Signs signs;
    Run run = {p, 0, false};
    while (true) {
        uint64_t eight = eights(block.digits);
        uint64_t too_long = eight & (block.firsts | (eight >> 8 & eight >> 16));
        if (too_long) cut(block, too_long);
        if (!block.ends) break;
        // The point of a whole number is its end.
        uint64_t firsts = block.firsts, points = (block.digits + firsts) & ~block.digits;
        __m256i *next = digits + run.count;
        for (uint64_t left = block.ends; left; left = _blsr_u64(left)) {
            size_t at = _tzcnt_u64(points);
            *next++ = long_digits(run.next + at, at - _tzcnt_u64(firsts), _tzcnt_u64(left) - at);
            firsts = _blsr_u64(firsts), points = _blsr_u64(points);
        }
        if (block.minuses) signs.note(run, block);
        pass(run, block);
        if (run.closed || run.count >= BATCH || end - run.next < REACH) break;
        block = block_at(run.next);
    }
    for (size_t i = 0; i < 3; i++) digits[run.count + i] = _mm256_setzero_si256();
    for (size_t i = 0; i < run.count; i += 4)
        if (int unsure = store_long(digits + i, out + i))
            run = shortened(p, i + _tzcnt_u32(unsure));
    signs.apply(out);
    return run;
}

// The seven bytes before `p` must be readable, and `out` must have ROOM places.
static PG_AVX2 Run read(Cursor p, Cursor end, double *out) {
    if (end - p < REACH) return Run{p, 0, false};
    Block block = block_at(p);
    if (!block.ends) return Run{p, 0, false};
    return is_short(block) ? read_short(p, end, block, out) : read_long(p, end, block, out);
}

// The same without converting, and without a limit.
static PG_AVX2 Run skip(Cursor p, Cursor end) {
    Run run = {p, 0, false};
    while (!run.closed && end - run.next >= 64) {
        Block block = block_at(run.next);
        if (!block.ends) break;
        pass(run, block);
    }
    return run;
}

}  // namespace vectors

#else

namespace vectors {

static inline bool available() { return false; }
static inline Run read(Cursor p, Cursor, double *) { return Run{p, 0, false}; }
static inline Run skip(Cursor p, Cursor) { return Run{p, 0, false}; }

}  // namespace vectors

#endif
