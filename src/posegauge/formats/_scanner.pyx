"""One pass over JSON objects, straight into columns of numbers.

It accepts a strict subset of what ``json.loads`` accepts, and explains nothing: every function
returns the position after what it read, or NULL to leave the file to the general reader.
"""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp, memcpy
from libcpp.string cimport string
from libcpp.vector cimport vector

from posegauge.formats._numbers cimport POWERS, Cursor, Powers, peek, read_number

cdef enum:
    DEEPEST = 64

cdef Powers powers
for k in range(POWERS):
    power = 10 ** int(k)
    powers.bits[k] = power.bit_length()
    powers.inverse[k] = min((1 << (63 + power.bit_length())) // power, (1 << 64) - 1)
    if k < 23:
        powers.exact[k] = float(power)
    if k < 9:
        powers.whole[k] = power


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
    return end - p >= size and memcmp(p, word, size) == 0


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
        # Polygons are most of a ground-truth file; their numbers are spared the call.
        after = read_number(p, end, &powers, NULL)
        p = after if after else skip_value(p, end, depth + 1)
        if not p:
            return NULL
        after = skip_comma(p, end)
        if not after:
            return expect(p, end, closing)
        p = after


cdef Cursor read_values(Cursor p, Cursor end, vector[double] *values) except? NULL nogil:
    """A number or a flat list of numbers; null in place of either adds nothing."""
    cdef bint many = peek(p, end) == c'['
    cdef Cursor after
    cdef double value
    if spells(p, end, "null", 4):
        return p + 4
    if many:
        p = skip_space(p + 1, end)
        if peek(p, end) == c']':
            return p + 1
    while True:
        after = read_number(p, end, &powers, &value)
        p = after if after else read_word(p, end, &value)
        if not p:
            return NULL
        values.push_back(value)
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
    cdef vector[vector[double]] values
    cdef vector[vector[int64_t]] counts
    cdef vector[Py_ssize_t] last_seen
    cdef Py_ssize_t records

    def __init__(self, numeric, noted):
        self.fields = [*numeric, *noted]
        self.numeric = len(numeric)
        self.keys = [field.encode() for field in self.fields]
        self.values.resize(self.keys.size())
        self.counts.resize(self.keys.size())

    def scan(self, const uint8_t[::1] text, Py_ssize_t start):
        """Read objects, separated by commas, for as long as they follow one another.

        Returns where they end, their number, and (counts, values) by field; or None.
        """
        cdef Cursor base, end, p, after
        cdef size_t field
        if not 0 <= start < text.shape[0]:
            return None
        base = &text[0]
        end = base + text.shape[0]
        with nogil:
            self.records = 0
            self.last_seen.assign(self.keys.size(), -1)
            for field in range(self.keys.size()):
                self.values[field].clear()
                self.counts[field].clear()
            after = skip_space(base + start, end)
            while after:
                p = self.read_record(after, end)
                after = skip_comma(p, end) if p else NULL
        if not p:
            return None
        found = {
            self.fields[field]: self.column(field)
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
        cdef Cursor p = skip_string(key, end, False)
        cdef size_t field = 0, size, before
        if not p:
            return NULL
        size = p - key - 2
        p = expect(p, end, c':')
        if not p:
            return NULL
        p = skip_space(p, end)
        while field < self.keys.size() and not (
            self.keys[field].size() == size and memcmp(self.keys[field].data(), key + 1, size) == 0
        ):
            field += 1
        if field == self.keys.size():
            return skip_value(p, end, 0)
        if self.last_seen[field] == self.records:
            return NULL
        self.last_seen[field] = self.records
        if <Py_ssize_t>self.counts[field].size() < self.records:
            self.counts[field].resize(self.records)
        if field >= self.numeric:
            self.counts[field].push_back(1)
            return skip_value(p, end, 0)
        before = self.values[field].size()
        p = read_values(p, end, &self.values[field])
        self.counts[field].push_back(self.values[field].size() - before)
        return p

    cdef tuple column(self, size_t field):
        counts, values = np.zeros(self.records, np.int64), np.empty(self.values[field].size())
        cdef int64_t[::1] counts_view = counts
        cdef double[::1] values_view = values
        with nogil:
            memcpy(&counts_view[0], self.counts[field].data(), self.counts[field].size() * 8)
            if self.values[field].size():
                memcpy(&values_view[0], self.values[field].data(), self.values[field].size() * 8)
        return counts, values
