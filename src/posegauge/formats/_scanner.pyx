"""One pass over JSON objects, straight into columns of numbers.

It accepts a strict subset of what ``json.loads`` accepts, and explains nothing: every function
returns the position after what it read, or NULL to leave the file to the general reader.
"""

import numpy as np

from cpython.buffer cimport PyBuffer_FillInfo
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp, memcpy
from libcpp.algorithm cimport count
from libcpp.string cimport string
from libcpp.vector cimport vector

from posegauge.formats._numbers cimport (
    MARKINGS, PAIRING, POWERS, Cursor, Powers, Shape, digits_of, length_of, likely, next_eight,
    peek, read_number, read_rest, shape_of
)

cdef enum:
    DEEPEST = 64
    # A run of numbers stops this many bytes before the end, and so never has to look for it.
    MARGIN = 32

cdef Powers powers


cdef Shape shape_for(stop, point):
    """For a comma at byte `stop`, and a decimal point at byte `point` if that comes before."""
    whole = point == stop < 8
    if point == 0 or not (whole or point + 1 < stop):
        return Shape(0, 0x80, 0x80, 0, 0, 0, 1, 0, 0)
    # Only a lone digit before the point may be 0.
    text = "01"[point > 1] + "0" * (point - 1) + ("" if whole else ".".ljust(stop - point, "0"))
    text = (text + ",").encode()[:8]
    digits = int.from_bytes([0x0F * (mark >= 48) for mark in text], "little")
    before = 0 if whole else digits & (1 << 8 * point) - 1
    places = 0 if whole else stop - point - 1
    return Shape(
        int.from_bytes(text, "little"),
        int.from_bytes([0x7F - (57 - mark) * (mark >= 48) for mark in text], "little"),
        int.from_bytes([0x80] * len(text), "little"),
        before,
        digits - before,
        (PAIRING << 8 * (8 - stop)) % 2**64,
        10**places,
        (stop + 1) % 9,
        places,
    )


cdef void fill_tables():
    cdef object k
    for k in list(range(POWERS)):
        power = 10**k
        powers.bits[k] = power.bit_length()
        powers.inverse[k] = min((1 << (63 + power.bit_length())) // power, (1 << 64) - 1)
        if k < 23:
            powers.exact[k] = float(power)
        if k < 9:
            powers.whole[k] = power
    for k in list(range(MARKINGS)):
        first, second = ([at for at in range(8) if k >> at & 1] + [8, 8])[:2]
        # A point has a digit behind it.
        powers.shapes[k] = shape_for(first if second == first + 1 else second, first)
        powers.shapes[MARKINGS + k] = shape_for(first, first)


fill_tables()


cdef struct Column:
    double *values
    size_t size
    size_t capacity


cdef class Memory:
    """A column's memory, lent to NumPy without a copy and used again once no array needs it.

    Touching fresh memory takes about as long as parsing the numbers that go into it.
    """

    cdef Column column
    cdef int borrowers

    def __getbuffer__(self, Py_buffer *view, int flags):
        PyBuffer_FillInfo(view, self, self.column.values, self.column.size * 8, True, flags)
        self.borrowers += 1

    def __releasebuffer__(self, Py_buffer *view):
        self.borrowers -= 1

    def __dealloc__(self):
        free(self.column.values)


cdef int grow(Column *column) except -1 nogil:
    cdef size_t capacity = 2 * column.capacity + 4096
    cdef void *values = realloc(column.values, capacity * 8)
    if not values:
        raise MemoryError
    column.values, column.capacity = <double *>values, capacity
    return 0


cdef inline Cursor skip_space(Cursor p, Cursor end) noexcept nogil:
    while p < end and p[0] <= c' ' and p[0] in b" \n\r\t":
        p += 1
    return p


cdef inline Cursor skip_comma(Cursor p, Cursor end) noexcept nogil:
    """The start of the next item, if a comma comes next."""
    if end - p > 2 and p[0] == c',' and p[1] == c' ' and p[2] > c' ':
        return p + 2
    p = skip_space(p, end)
    return skip_space(p + 1, end) if peek(p, end) == c',' else NULL


cdef inline Cursor expect(Cursor p, Cursor end, uint8_t mark) noexcept nogil:
    p = skip_space(p, end)
    return p + 1 if peek(p, end) == mark else NULL


cdef inline bint spells(Cursor p, Cursor end, const char *word, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    if end - p < size:
        return False
    for i in range(size):
        if p[i] != <uint8_t>word[i]:
            return False
    return True


cdef Cursor read_word(Cursor p, Cursor end, double *out) noexcept nogil:
    if spells(p, end, "null", 4) or spells(p, end, "NaN", 3):
        out[0] = NAN
        return p + 3 + (p[0] == c'n')
    if spells(p, end, "true", 4) or spells(p, end, "false", 5):
        out[0] = p[0] == c't'
        return p + 4 + (p[0] == c'f')
    return NULL


cdef Cursor skip_string(Cursor p, Cursor end, bint escapes) noexcept nogil:
    """ASCII only: other bytes would have to be checked for their encoding."""
    cdef uint8_t character
    cdef int _
    if peek(p, end) != c'"':
        return NULL
    while True:
        p += 1
        character = peek(p, end)
        if character == c'"':
            return p + 1
        if character < 0x20 or character > 0x7F:
            return NULL
        if character == c'\\':
            p += 1
            if not escapes or peek(p, end) not in b'"\\/bfnrtu':
                return NULL
            for _ in range(4 if p[0] == c'u' else 0):
                p += 1
                if peek(p, end) not in b"0123456789abcdefABCDEF":
                    return NULL


cdef inline Cursor next_item(Cursor p, Cursor end) noexcept nogil:
    """From behind a comma; the caller makes sure of two bytes to look at."""
    if likely(p[0] == c' ' and p[1] > c' '):
        return p + 1
    return p if p[0] > c' ' else skip_space(p, end)


cdef inline Cursor read_run(Cursor p, Cursor end, Column *column) noexcept nogil:
    """Plain numbers that are followed by a comma, for as long as they come and there is room.

    Nearly all of a file passes through this loop, so it leaves everything else to its caller.
    """
    cdef const Shape *shape
    cdef uint64_t word
    cdef double *out = column.values + column.size
    cdef Py_ssize_t room = column.capacity - column.size
    # Each number takes two bytes or more, so one bound serves the text and the column.
    cdef Cursor after, last = p + min(end - p - min(end - p, MARGIN), 2 * room)
    while p < last:
        word = next_eight(p, p + 8)
        shape = shape_of(word, &powers)
        if not shape:
            break
        if likely(shape.length):
            out[0] = <int>digits_of(word, shape) / shape.divisor
            after = p + length_of(word)
        else:
            after = read_rest(p, &powers, shape, digits_of(word, shape), out)
            if not after:
                break
        p, out = next_item(after, end), out + 1
    column.size = out - column.values
    return p


cdef inline Cursor skip_run(Cursor p, Cursor end) noexcept nogil:
    """The same without converting: polygons are most of a ground-truth file."""
    cdef const Shape *shape
    cdef uint64_t word
    while end - p > MARGIN:
        word = next_eight(p, p + 8)
        shape = shape_of(word, &powers)
        if not shape or not shape.length:
            break
        p = next_item(p + length_of(word), end)
    return p


cdef Cursor skip_value(Cursor p, Cursor end, int depth) noexcept nogil:
    cdef uint8_t first = peek(p, end), closing
    cdef Cursor after
    cdef double unused
    if first == c'"':
        return skip_string(p, end, True)
    if first != c'[' and first != c'{':
        after = read_number(p, end, &powers, NULL)
        return after if after else read_word(p, end, &unused)
    if depth == DEEPEST:
        return NULL
    closing = c']' if first == c'[' else c'}'
    p = skip_space(p + 1, end)
    if peek(p, end) == closing:
        return p + 1
    while True:
        if first == c'{':
            p = skip_string(p, end, True)
            p = expect(p, end, c':') if p else NULL
            if not p:
                return NULL
            p = skip_space(p, end)
        else:
            p = skip_run(p, end)
        after = read_number(p, end, &powers, NULL)
        p = after if after else skip_value(p, end, depth + 1)
        if not p:
            return NULL
        after = skip_comma(p, end)
        if not after:
            return expect(p, end, closing)
        p = after


cdef Cursor read_values(Cursor p, Cursor end, Column *column) except? NULL nogil:
    """A number or a flat list of numbers; null in place of either adds nothing."""
    cdef bint many = peek(p, end) == c'['
    cdef Cursor after
    cdef double value
    if peek(p, end) == c'n' and spells(p, end, "null", 4):
        return p + 4
    if many:
        p = skip_space(p + 1, end)
        if peek(p, end) == c']':
            return p + 1
    while True:
        if many:
            p = read_run(p, end, column)
        after = read_number(p, end, &powers, &value)
        p = after if after else read_word(p, end, &value)
        if not p:
            return NULL
        if column.size == column.capacity:
            grow(column)
        column.values[column.size] = value
        column.size += 1
        if not many:
            return p
        after = skip_comma(p, end)
        if not after:
            return expect(p, end, c']')
        p = after


cdef class Scanner:
    """Collects the `numeric` fields, and counts where the `noted` ones are present.

    Its buffers are reused from one scan to the next, so each thread needs its own.
    """

    cdef list fields
    cdef size_t numeric
    cdef vector[string] keys
    cdef list memories
    cdef vector[Column *] columns
    cdef vector[vector[int64_t]] counts
    cdef vector[Py_ssize_t] last_seen
    cdef vector[size_t] followers
    cdef size_t previous
    cdef Py_ssize_t records

    def __init__(self, numeric, noted):
        self.fields = [*numeric, *noted]
        self.numeric = len(numeric)
        self.keys = [f'"{field}"'.encode() for field in self.fields]
        self.followers.resize(self.keys.size())
        self.memories = [Memory() for _ in self.fields]
        self.columns.resize(self.keys.size())
        self.counts.resize(self.keys.size())

    def scan(self, const uint8_t[::1] text, Py_ssize_t start):
        """Read objects, separated by commas, for as long as they follow one another.

        Returns where they end, their number, and (counts, values) by field; or None. Counts
        that are the same in all objects are one number.
        """
        cdef Cursor base, end, p, after
        cdef size_t field
        if not 0 <= start < text.shape[0]:
            return None
        base = &text[0]
        end = base + text.shape[0]
        for field in range(self.keys.size()):
            self.clear(field)
        with nogil:
            self.records = 0
            self.last_seen.assign(self.keys.size(), -1)
            after = skip_space(base + start, end)
            while after:
                p = self.read_record(after, end)
                after = skip_comma(p, end) if p else NULL
        if not p:
            return None
        found = {
            self.fields[field]: (self.counts_of(field), as_array(self.memories[field]))
            for field in range(self.keys.size())
            if self.counts[field].size()
        }
        return skip_space(p, end) - base, self.records, found

    cdef Cursor read_record(self, Cursor p, Cursor end) except? NULL nogil:
        cdef Cursor after
        if peek(p, end) != c'{':
            return NULL
        after = skip_space(p + 1, end)
        while after:
            p = self.read_member(after, end)
            if not p:
                return NULL
            after = skip_comma(p, end)
        self.records += 1
        return expect(p, end, c'}')

    cdef Cursor read_member(self, Cursor key, Cursor end) except? NULL nogil:
        cdef size_t field = self.followers[self.previous], size, before
        cdef Cursor p = key + min(<size_t>(end - key), self.keys[field].size())
        # Records mostly repeat their order of keys, so the likely one is tried first.
        if p == end or memcmp(key, self.keys[field].data(), p - key):
            p = skip_string(key, end, False)
            if not p:
                return NULL
            field, size = 0, p - key
            while field < self.keys.size() and not (
                self.keys[field].size() == size and spells(key, end, self.keys[field].data(), size)
            ):
                field += 1
        p = expect(p, end, c':')
        if not p:
            return NULL
        p = skip_space(p, end)
        if field == self.keys.size():
            return skip_value(p, end, 0)
        self.followers[self.previous] = field
        self.previous = field
        if self.last_seen[field] == self.records:
            return NULL
        self.last_seen[field] = self.records
        if <Py_ssize_t>self.counts[field].size() < self.records:
            self.counts[field].resize(self.records)
        if field >= self.numeric:
            self.counts[field].push_back(1)
            return skip_value(p, end, 0)
        before = self.columns[field].size
        p = read_values(p, end, self.columns[field])
        self.counts[field].push_back(self.columns[field].size - before)
        return p

    cdef void clear(self, size_t field):
        cdef Memory memory = self.memories[field]
        if memory.borrowers:
            memory = self.memories[field] = Memory()
        memory.column.size = 0
        self.columns[field] = &memory.column
        self.counts[field].clear()

    cdef object counts_of(self, size_t field):
        cdef vector[int64_t] *own = &self.counts[field]
        if count(own.begin(), own.end(), own.front()) == self.records:
            return own.front()
        counts = np.zeros(self.records, np.int64)
        cdef int64_t[::1] view = counts
        memcpy(&view[0], self.counts[field].data(), self.counts[field].size() * 8)
        return counts


cdef object as_array(Memory memory):
    return np.frombuffer(memory, np.float64) if memory.column.size else np.empty(0)
