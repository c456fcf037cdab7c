# JSON numbers, rounded exactly as Python's float() rounds them.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memcpy

from posegauge._utils._bits cimport high_product, leading_zeros, trailing_zeros

ctypedef const uint8_t *Cursor

cdef extern from *:
    """
    #if defined(__GNUC__)
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    """
    bint likely(bint) nogil

cdef enum:
    LONGEST_NUMBER = 400
    POWERS = 64
    MARKINGS = 256
    PAIRING = 10 * 256 + 1  # as a factor, adds ten times each byte to the next

# The first eight bytes of a plain number, such as "123.456," or "12,": digits, a point, a comma.
cdef struct Shape:
    uint64_t lowest  # the least that each of its bytes may be
    uint64_t slack  # added to each byte's difference from that; bit 7 then tells of a misfit
    uint64_t checked  # bit 7 of the bytes that belong to the number
    uint64_t before_point  # the value bits of the digits before a point
    uint64_t after_point  # those of the other digits
    uint64_t pairing  # for `eight_digits`
    double divisor
    uint32_t length  # with its comma; 0 if the number goes on
    uint32_t places

cdef struct Powers:
    # By which bytes are no digits; the second half takes the first of those for a comma.
    Shape shapes[2 * MARKINGS]
    uint64_t whole[9]  # 10**k
    double exact[23]  # 10**k, for as long as a double holds it exactly
    uint64_t inverse[POWERS]  # the first 64 bits of 10**-k
    int bits[POWERS]  # the bit length of 10**k


cdef inline uint8_t peek(Cursor p, Cursor end) noexcept nogil:
    return p[0] if p < end else 0


cdef inline uint64_t next_eight(Cursor p, Cursor end) noexcept nogil:
    """The next bytes, first byte lowest on any processor; compilers make this one load."""
    cdef uint64_t word = 0
    cdef int i
    if end - p >= 8:
        return (
            <uint64_t>p[0] | <uint64_t>p[1] << 8 | <uint64_t>p[2] << 16 | <uint64_t>p[3] << 24
            | <uint64_t>p[4] << 32 | <uint64_t>p[5] << 40 | <uint64_t>p[6] << 48
            | <uint64_t>p[7] << 56
        )
    for i in range(end - p):
        word |= <uint64_t>p[i] << (8 * i)
    return word


cdef inline uint64_t eight_digits(uint64_t word, uint64_t pairing) noexcept nogil:
    """`pairing` is PAIRING, times whatever moves the last digit up into the last byte."""
    word = (word * pairing) >> 8 & 0x00FF00FF00FF00FFULL
    word = (word * 6553601) >> 16 & 0x0000FFFF0000FFFFULL
    return (word * 42949672960001ULL) >> 32


cdef inline uint64_t non_digits(uint64_t word) noexcept nogil:
    """The top bit of each byte that is over 9, in a word from which '0' was taken."""
    return ((word + 0x7676767676767676ULL) | word) & 0x8080808080808080ULL


cdef inline Cursor read_digits(
    Cursor p, Cursor end, const Powers *powers, uint64_t *total
) noexcept nogil:
    """Append a run of digits to `total`, eight at a time: a branch per digit is mispredicted."""
    cdef uint64_t word, others
    cdef int count
    while True:
        word = next_eight(p, end) ^ 0x3030303030303030ULL
        others = non_digits(word)
        if others:
            count = trailing_zeros(others) >> 3
            word = word << 8 << (56 - 8 * count)
            total[0] = total[0] * powers.whole[count] + eight_digits(word, PAIRING)
            return p + count
        total[0] = total[0] * 100000000 + eight_digits(word, PAIRING)
        p += 8


cdef inline bint divide_long(
    uint64_t digits, Py_ssize_t places, const Powers *powers, double *out
) noexcept nogil:
    """digits / 10**places by one wide product; false if that is too close to a tie to tell."""
    cdef int shift = leading_zeros(digits)
    # The true quotient, scaled, lies in [high, high + 2).
    cdef uint64_t high = high_product(digits << shift, powers.inverse[places])
    cdef int dropped = 10 + <int>(high >> 63)
    cdef uint64_t half = <uint64_t>1 << (dropped - 1), rest = high & (2 * half - 1)
    cdef uint64_t scale_bits = <uint64_t>(1024 + dropped - shift - powers.bits[places]) << 52
    cdef double scale
    memcpy(&scale, &scale_bits, 8)
    out[0] = <double><int64_t>((high >> dropped) + (rest > half)) * scale
    return rest != half and rest != half - 1


cdef inline double by_library(Cursor p, Cursor stop, long exponent) noexcept nogil:
    """Spelled without a decimal point, whose character would depend on the locale."""
    cdef char text[LONGEST_NUMBER + 32]
    cdef int size = 0
    while p < stop:
        if p[0] != c'.':
            text[size] = <char>p[0]
            size += 1
        p += 1
    snprintf(text + size, 32, "e%ld", exponent)
    return strtod(text, NULL)


cdef inline Cursor read_number(
    Cursor p, Cursor end, const Powers *powers, double *out
) noexcept nogil:
    """The position after the number, or NULL if there is none. `out` may be NULL."""
    cdef bint negative = peek(p, end) == c'-', whole = True, shrinks
    cdef uint64_t digits = 0, written = 0
    cdef Cursor start, mark, stop
    cdef Py_ssize_t count
    cdef long exponent = 0
    cdef double value
    if negative:
        p += 1
    start = p
    p = read_digits(p, end, powers, &digits)
    count = p - start
    if count == 0 or ((start[0] == c'0') & (count > 1)):
        return NULL
    if peek(p, end) == c'.':
        mark = p + 1
        p = read_digits(mark, end, powers, &digits)
        if p == mark:
            return NULL
        count += p - mark - (start[0] == c'0')
        exponent, whole = <long>(mark - p), False
    stop = p
    if peek(p, end) | 0x20 == c'e':
        shrinks = peek(p + 1, end) == c'-'
        mark = p + 1 + (shrinks or peek(p + 1, end) == c'+')
        p = read_digits(mark, end, powers, &written)
        if not 0 < p - mark <= 6:
            return NULL
        exponent, whole = exponent + (-<long>written if shrinks else <long>written), False
    if stop - start > LONGEST_NUMBER:
        return NULL
    if out == NULL:
        return p
    if count <= 15 and -22 <= exponent <= 0:
        value = <double><int64_t>digits / powers.exact[-exponent]
    elif not (
        count <= 19 and digits and -POWERS < exponent < 0
        and divide_long(digits, -exponent, powers, &value)
    ):
        value = by_library(start, stop, exponent)
        if value > 1e308:
            return NULL
    # "-0" is the integer 0, and "-0.0" a negative zero.
    out[0] = -value if negative and not (whole and value == 0) else value
    return p


cdef inline bint fits(uint64_t word, const Shape *shape) noexcept nogil:
    word -= shape.lowest
    return not ((word + shape.slack) | word) & shape.checked


cdef inline const Shape *shape_of(uint64_t word, const Powers *powers) noexcept nogil:
    """Of eight bytes that begin a number without sign or exponent; else NULL."""
    # Digits have bit 4, and points and commas do not. The product gathers those bits in a byte.
    cdef uint64_t marks = (~word & 0x1010101010101010ULL) * 0x0010204081020408ULL >> 56
    cdef const Shape *shape = &powers.shapes[marks]
    if likely(fits(word, shape)):
        return shape
    return shape + MARKINGS if fits(word, shape + MARKINGS) else NULL


cdef inline size_t length_of(uint64_t word) noexcept nogil:
    """A shape's `length`, if that is not 0, sooner than the table has it: the next number waits."""
    # The comma comes before the point and the digits in ASCII, so only it leaves the top bit set.
    cdef uint64_t commas = (0xACACACACACACACACULL - word) & 0x8080808080808080ULL
    return <size_t>(<unsigned int>trailing_zeros(commas) >> 3) + 1


cdef inline uint64_t digits_of(uint64_t word, const Shape *shape) noexcept nogil:
    """As one whole number: those before the point move up into its place."""
    word = ((word & shape.before_point) << 8) + (word & shape.after_point)
    return eight_digits(word, shape.pairing)


cdef inline Cursor read_rest(
    Cursor p, const Powers *powers, const Shape *shape, uint64_t digits, double *out
) noexcept nogil:
    """The position behind the comma of a number that goes on past its shape; else NULL.

    There must be 24 bytes to look at. No more than 19 digits are taken, which 64 bits can hold.
    """
    cdef uint64_t others, word = next_eight(p + 8, p + 16) ^ 0x3030303030303030ULL
    cdef size_t length = 8, count
    others = non_digits(word)
    if not others:
        digits, length = digits * 100000000 + eight_digits(word, PAIRING), 16
        word = next_eight(p + 16, p + 24) ^ 0x3030303030303030ULL
        others = non_digits(word) | 0x8000000000ULL
    count = <unsigned int>trailing_zeros(others) >> 3
    digits = digits * powers.whole[count] + eight_digits(word << 8 << (56 - 8 * count), PAIRING)
    length += count
    if p[length] != c',' or not digits:
        return NULL
    return p + length + 1 if divide_long(digits, shape.places + length - 8, powers, out) else NULL
