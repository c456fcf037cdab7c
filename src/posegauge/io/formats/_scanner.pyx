"""One pass over JSON objects, straight into columns.

It accepts a strict subset of what ``json.loads`` accepts, and explains nothing: every function
returns the position after what it read, or NULL to leave the file to the general reader.
"""

import numpy as np

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock, PyThread_type_lock
)
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memchr, memcmp, memcpy
from libcpp.string cimport string
from libcpp.vector cimport vector

from posegauge._utils._bits cimport trailing_zeros
from posegauge.io.formats._numbers cimport (
    MARKINGS, PAIRING, POWERS, Cursor, Powers, Shape, digits_of, length_of, likely, next_eight,
    peek, read_digits, read_number, read_rest, shape_of
)


cdef extern from "_vectors.h" namespace "vectors" nogil:
    enum: ROOM
    ctypedef struct Run:
        Cursor next
        size_t count
        bint closed
    bint vectors_available "vectors::available"()
    Run vector_read "vectors::read"(Cursor p, Cursor end, double *out)
    Run vector_skip "vectors::skip"(Cursor p, Cursor end)


cdef extern from * nogil:
    """
    #ifdef _WIN32
    #include <io.h>
    #define pg_read_at(file, to, size, at) \\
        (_lseeki64(file, at, SEEK_SET) < 0 ? -1 : _read(file, to, (unsigned)(size)))
    #else
    #include <unistd.h>
    #define pg_read_at pread
    #endif
    """
    int64_t read_at "pg_read_at"(int file, void *to, size_t size, int64_t at)


cdef enum:
    DEEPEST = 64
    # A run of numbers stops this many bytes before the end, and so never has to look for it.
    MARGIN = 32
    HUGE_PAGE = 2 << 20

# In place of a label that is a whole number from 0 up.
cpdef enum:
    ABSENT = -1
    SPELLED = -2

cdef Powers powers
cdef bint vectored = vectors_available()


def use_vectors(bint wanted):
    """For tests, which cover the portable loops on every processor."""
    global vectored
    vectored = wanted and vectors_available()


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


cdef inline Cursor skip_letter(Cursor p, Cursor end) noexcept nogil:
    """UTF-8 of several bytes: in its shortest spelling, no surrogate, and at most U+10FFFF."""
    cdef int i, size = 2 + (p[0] >= 0xE0) + (p[0] >= 0xF0)
    if not 0xC2 <= p[0] <= 0xF4 or end - p < size:
        return NULL
    if p[1] < (0xA0 if p[0] == 0xE0 else 0x90 if p[0] == 0xF0 else 0x80):
        return NULL
    if p[1] > (0x9F if p[0] == 0xED else 0x8F if p[0] == 0xF4 else 0xBF):
        return NULL
    for i in range(2, size):
        if p[i] & 0xC0 != 0x80:
            return NULL
    return p + size


cdef inline Cursor skip_escape(Cursor p, Cursor end, bint key) noexcept nogil:
    cdef int i
    if peek(p + 1, end) != c'u':
        return p + 2 if peek(p + 1, end) in b'"\\/bfnrt' else <Cursor>NULL
    for i in range(2, 6):
        if peek(p + i, end) not in b"0123456789abcdefABCDEF":
            return NULL
    # With an escaped ASCII letter, a key might be one of the fields in another spelling.
    if key and p[2] == p[3] == c'0' and p[4] < c'8':
        return NULL
    return p + 6


cdef inline uint64_t unusual_bytes(uint64_t word) noexcept nogil:
    """A top bit for the first quote, backslash, control character or byte beyond ASCII."""
    cdef uint64_t ones = 0x0101010101010101ULL
    cdef uint64_t quotes = (word ^ ones * c'"') - ones, slashes = (word ^ ones * c'\\') - ones
    return (word | (word - ones * 0x20) | quotes | slashes) & ones * 0x80


cdef Cursor skip_string(Cursor p, Cursor end, bint key) noexcept nogil:
    cdef uint64_t unusual
    if peek(p, end) != c'"':
        return NULL
    p += 1
    while p:
        unusual = unusual_bytes(next_eight(p, end))
        if not unusual:
            p += 8
            continue
        p += trailing_zeros(unusual) >> 3
        if peek(p, end) == c'"':
            return p + 1
        if peek(p, end) < 0x20:
            return NULL
        p = skip_escape(p, end, key) if p[0] == c'\\' else skip_letter(p, end)
    return NULL


cdef inline Cursor next_item(Cursor p, Cursor end) noexcept nogil:
    """From behind a comma; the caller makes sure of two bytes to look at."""
    if likely(p[0] == c' ' and p[1] > c' '):
        return p + 1
    return p if p[0] > c' ' else skip_space(p, end)


cdef inline Run read_run(Cursor p, Cursor end, double *out) noexcept nogil:
    """Plain numbers, for as long as they come and ROOM places hold them.

    Nearly all of a file passes through this loop, so it leaves everything else to its caller.
    """
    if vectored:
        return vector_read(p, end, out)
    cdef const Shape *shape
    cdef uint64_t word
    cdef size_t count = 0
    cdef Cursor after
    while end - p > MARGIN and count < ROOM:
        word = next_eight(p, p + 8)
        shape = shape_of(word, &powers)
        if not shape:
            break
        if likely(shape.length):
            out[count] = <int>digits_of(word, shape) / shape.divisor
            after = p + length_of(word)
        else:
            after = read_rest(p, &powers, shape, digits_of(word, shape), out + count)
            if not after:
                break
        p, count = next_item(after, end), count + 1
    return Run(p, count, False)


cdef inline Run skip_run(Cursor p, Cursor end) noexcept nogil:
    """The same without converting: polygons are most of a ground-truth file."""
    if vectored:
        return vector_skip(p, end)
    cdef const Shape *shape
    cdef uint64_t word
    while end - p > MARGIN:
        word = next_eight(p, p + 8)
        shape = shape_of(word, &powers)
        if not shape or not shape.length:
            break
        p = next_item(p + length_of(word), end)
    return Run(p, 0, False)


cdef Cursor skip_value(Cursor p, Cursor end, int depth) noexcept nogil:
    cdef uint8_t first = peek(p, end), closing
    cdef Cursor after
    cdef Run run
    cdef double unused
    if first == c'"':
        return skip_string(p, end, False)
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
            p = skip_string(p, end, False)
            p = expect(p, end, c':') if p else NULL
            if not p:
                return NULL
        elif peek(p, end) <= c'9':
            run = skip_run(p, end)
            if run.closed:
                return run.next
            p = run.next
        p = skip_value(skip_space(p, end), end, depth + 1)
        if not p:
            return NULL
        after = skip_comma(p, end)
        if not after:
            return expect(p, end, closing)
        p = after


# Records in a row that have the same label, or the same count of numbers.
cdef struct Stretch:
    int64_t value
    int64_t length


cdef cppclass Column:
    vector[Stretch] stretches
    int64_t records
    # What stands for a record without the field.
    int64_t blank
    # The JSON of each SPELLED stretch, each behind a comma, and where the last one starts.
    string spellings
    size_t last_spelling
    double *values
    size_t size
    size_t capacity


cdef inline Stretch *last_stretch(Column *column) noexcept nogil:
    return column.stretches.data() + column.stretches.size() - 1


cdef inline int extend(Column *column, int64_t value, int64_t length) except -1 nogil:
    if value != SPELLED and column.records and last_stretch(column).value == value:
        last_stretch(column).length += length
    else:
        column.stretches.push_back(Stretch(value, length))
    column.records += length
    return 0


cdef inline int pad(Column *column, int64_t records) except -1 nogil:
    return extend(column, column.blank, records - column.records) if column.records < records else 0


cdef int grow(Column *column) except -1 nogil:
    cdef size_t capacity = 2 * column.capacity + 4 * ROOM
    cdef void *values = realloc(column.values, capacity * 8)
    if not values:
        raise MemoryError
    column.values, column.capacity = <double *>values, capacity
    return 0


cdef inline double *room_in(Column *column) except NULL nogil:
    if column.capacity - column.size < ROOM:
        grow(column)
    return column.values + column.size


cdef inline Cursor read_single(Cursor p, Cursor end, Column *column) except? NULL nogil:
    cdef double *out = room_in(column)
    cdef Cursor after = read_number(p, end, &powers, out)
    column.size += 1
    return after if after else read_word(p, end, out)


cdef Cursor read_flat(Cursor p, Cursor end, Column *column) except? NULL nogil:
    """From the first item of a list of numbers."""
    cdef Cursor after
    cdef Run run
    while True:
        run = read_run(p, end, room_in(column))
        column.size += run.count
        if run.closed:
            return run.next
        p = skip_space(run.next, end)
        if run.count:
            continue
        p = read_single(p, end, column)
        if not p:
            return NULL
        after = skip_comma(p, end)
        if not after:
            return expect(p, end, c']')
        p = after


cdef Cursor read_points(Cursor p, Cursor end, Column *column) except? NULL nogil:
    """From the first of a list of [x, y], [x, y, third] and null. Each gives three values."""
    cdef Cursor after
    cdef size_t full
    while True:
        full = column.size + 3
        if peek(p, end) == c'[':
            p = read_flat(skip_space(p + 1, end), end, column)
            if not p or not full - 1 <= column.size <= full:
                return NULL
        elif spells(p, end, "null", 4):
            p += 4
        else:
            return NULL
        while column.size < full:
            room_in(column)[0] = NAN
            column.size += 1
        after = skip_comma(p, end)
        if not after:
            return expect(p, end, c']')
        p = after


cdef inline Cursor read_values(Cursor p, Cursor end, Column *column) except? NULL nogil:
    """A number, or a list of numbers or of points; null in place of these adds nothing."""
    cdef Cursor telling
    if peek(p, end) != c'[':
        return p + 4 if spells(p, end, "null", 4) else read_single(p, end, column)
    telling = p = skip_space(p + 1, end)
    if peek(p, end) == c']':
        return p + 1
    while telling and spells(telling, end, "null", 4):
        telling = skip_comma(telling + 4, end)
    if telling and peek(telling, end) == c'[':
        return read_points(p, end, column)
    return read_flat(p, end, column)


cdef inline Cursor read_label(Cursor p, Cursor end, Column *column) except? NULL nogil:
    """An id or a name. Whatever is no plain whole number is kept as spelled, for Python to read."""
    cdef uint64_t whole = 0
    cdef Cursor after = read_digits(p, end, &powers, &whole)
    cdef size_t size = after - p
    if 0 < size <= 18 and (size == 1 or p[0] != c'0') and peek(after, end) not in b".eE":
        extend(column, whole, 1)
        return after
    if spells(p, end, "null", 4):
        extend(column, ABSENT, 1)
        return p + 4
    after = skip_value(p, end, 0)
    if not after:
        return NULL
    size = after - p
    if (
        column.spellings.size() - column.last_spelling == size
        and last_stretch(column).value == SPELLED
        and not memcmp(p, column.spellings.data() + column.last_spelling, size)
    ):
        last_stretch(column).length += 1
        column.records += 1
        return after
    column.spellings.push_back(c',')
    column.last_spelling = column.spellings.size()
    column.spellings.append(<const char *>p, size)
    extend(column, SPELLED, 1)
    return after


cdef inline bint breaks_line(Cursor p, Cursor end) noexcept nogil:
    return memchr(p, c'\n', end - p) or memchr(p, c'\r', end - p)


cdef Cursor likely_record(Cursor p, Cursor end) noexcept nogil:
    """The first opening brace that follows a closing one."""
    cdef Cursor after
    while True:
        p = <Cursor>memchr(p, c'}', end - p)
        if not p:
            return NULL
        after = skip_comma(p + 1, end)
        p = after if after else skip_space(p + 1, end)
        if peek(p, end) == c'{':
            return p


cdef class Table:
    """Columns for the fields: first the labels, then the numbers, then those only noted."""

    cdef vector[Column] columns
    cdef int64_t records

    cdef void clear(self) noexcept nogil:
        cdef size_t field
        cdef Column *column
        self.records = 0
        for field in range(self.columns.size()):
            column = &self.columns[field]
            column.stretches.clear()
            column.spellings.clear()
            column.records = column.size = column.last_spelling = 0

    cdef int lay_out(self, size_t fields, size_t labels) except -1:
        self.columns.resize(fields)
        for field in range(fields):
            self.columns[field].blank = ABSENT if field < labels else 0
            self.columns[field].values = NULL
            self.columns[field].capacity = 0
        self.clear()
        return 0


@cython.final
cdef class Piece(Table):
    """One thread's part of the text, and the records in it. Its memory serves piece after piece."""

    cdef vector[string] keys
    cdef vector[size_t] followers
    cdef vector[double *] places
    cdef size_t labels, valued, previous
    cdef bint lines, ended
    cdef int file
    cdef uint8_t *buffer
    cdef int64_t buffered
    # `text` is at `offset` in the source, and so are the first record and what follows the last.
    cdef Cursor text, end
    cdef int64_t offset, start, stop

    def __init__(self, Scanner scanner, int file):
        self.keys = [f'"{field}"'.encode() for field in scanner.fields]
        self.labels, self.valued, self.lines = scanner.labels, scanner.valued, scanner.lines
        self.file = file
        self.lay_out(self.keys.size(), self.labels)
        self.followers.resize(self.keys.size())
        self.places.resize(self.keys.size())

    def __dealloc__(self):
        cdef size_t field
        free(self.buffer)
        for field in range(self.columns.size()):
            free(self.columns[field].values)

    cdef int load(self, Cursor content, int64_t offset, int64_t size) except -1 nogil:
        cdef int64_t count, filled = 0
        self.offset = offset
        if content:
            self.text, self.end = content + offset, content + offset + size
            return 0
        if size > self.buffered:
            free(self.buffer)
            self.buffer, self.buffered = <uint8_t *>malloc(size), size
            if not self.buffer:
                raise MemoryError
        while filled < size:
            count = read_at(
                self.file, self.buffer + filled, min(size - filled, 1 << 30), offset + filled
            )
            if count <= 0:
                break
            filled += count
        self.text, self.end = self.buffer, self.buffer + filled
        return 0

    cdef bint read_records(self, Cursor p, int64_t limit, int64_t size) except -1 nogil:
        """Up to the first that follows a record's end at or past `limit`, or to the list's end."""
        cdef Cursor after, end = self.end
        self.clear()
        self.start = self.offset + (p - self.text)
        while True:
            after = self.read_record(p, end)
            if not after or (self.lines and breaks_line(p, after)):
                return False
            if self.lines:
                p = skip_space(after, end)
                self.ended = self.offset + (p - self.text) == size
                if not (self.ended or breaks_line(after, p)):
                    return False
            else:
                p = skip_comma(after, end)
                self.ended = not p
                p = p if p else expect(after, end, c']')
            if not p or (p == end and not self.ended):
                return False
            if self.ended or self.offset + (after - self.text) > limit:
                self.stop = self.offset + (p - self.text)
                return True

    cdef inline Cursor read_record(self, Cursor p, Cursor end) except? NULL nogil:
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

    cdef inline Cursor read_member(self, Cursor key, Cursor end) except? NULL nogil:
        cdef size_t field = self.followers[self.previous], size, before
        cdef Cursor p = key + min(<size_t>(end - key), self.keys[field].size())
        cdef Column *column
        # Records mostly repeat their order of keys, so the likely one is tried first.
        if p == end or memcmp(key, self.keys[field].data(), p - key):
            p = skip_string(key, end, True)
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
        self.previous, column = field, &self.columns[field]
        if column.records > self.records:
            return NULL
        pad(column, self.records)
        if field < self.labels:
            return read_label(p, end, column)
        if field >= self.valued:
            extend(column, 1, 1)
            return skip_value(p, end, 0)
        before = column.size
        p = read_values(p, end, column)
        extend(column, column.size - before, 1)
        return p


@cython.final
cdef class Scanner(Table):
    """Reads the objects that follow one another from `start` on, in a list or one to a line.

    Threads scan pieces at once, each from a guessed start, and take turns to add theirs. A guess is
    proved if the piece before ends just there; if not, the piece is scanned again.
    """

    cdef list fields, blocks
    cdef size_t labels, valued
    cdef bint lines, ended, failed
    cdef const uint8_t[::1] content
    cdef Cursor base
    cdef int64_t start, position, size, piece_bytes, taken
    # Each piece opens the next one's lock. The last lock guards `taken`.
    cdef vector[PyThread_type_lock] turns
    cdef readonly int64_t pieces

    def __init__(self, labels, numbers, noted, content, start, size, piece_bytes, lines=False):
        """`content` is None for a file of `size` bytes, whose descriptor `work` gets."""
        self.fields = [*labels, *numbers, *noted]
        # The vector loops look back from a number, as far as the shortest key allows.
        assert all(len(field) > 1 for field in numbers)
        assert 0 <= start < size and (content is None or len(content) == size)
        self.labels, self.valued, self.lines = len(labels), len(labels) + len(numbers), lines
        self.lay_out(len(self.fields), self.labels)
        self.blocks = [[] for _ in self.fields]
        if content is not None:
            self.content = content
            self.base = &self.content[0]
        self.start = self.position = start
        self.size, self.piece_bytes = size, piece_bytes
        self.pieces = (size - start - 1) // piece_bytes + 1
        self.turns.reserve(self.pieces + 2)
        for turn in range(self.pieces + 2):
            self.turns.push_back(PyThread_allocate_lock())
            if not self.turns.back():
                self.turns.pop_back()
                raise MemoryError
            if 0 < turn <= self.pieces:
                PyThread_acquire_lock(self.turns.back(), WAIT_LOCK)

    def __dealloc__(self):
        for turn in self.turns:
            PyThread_free_lock(turn)

    def work(self, int file, int64_t most):
        """Take up to `most` pieces. Threads may call this at once, each with its own `file`."""
        cdef Piece piece = Piece(self, file)
        cdef int64_t index, _
        with nogil:
            for _ in range(most):
                index = self.next_index()
                if index < 0:
                    break
                self.take(piece, index)

    def result(self):
        """Where the list ends, its length, and the columns that any record has; or None.

        A column is its (N, 2) stretches, and its numbers or else its spellings.
        """
        cdef Column *column
        cdef int64_t[:, ::1] stretches
        if self.failed or not self.ended:
            return None
        found = {}
        for field in range(self.columns.size()):
            column = &self.columns[field]
            if not column.records:
                continue
            pad(column, self.records)
            stretches = np.empty((column.stretches.size(), 2), np.int64)
            memcpy(&stretches[0, 0], column.stretches.data(), stretches.shape[0] * sizeof(Stretch))
            if field < self.labels:
                values = <bytes>column.spellings
            else:
                blocks = self.filled(field) or [np.empty(0)]
                values = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
            found[self.fields[field]] = stretches.base, values
        return self.position, self.records, found

    cdef int64_t next_index(self) noexcept nogil:
        cdef int64_t index = -1
        PyThread_acquire_lock(self.turns.back(), WAIT_LOCK)
        if self.taken < self.pieces:
            index, self.taken = self.taken, self.taken + 1
        PyThread_release_lock(self.turns.back())
        return index

    cdef int take(self, Piece piece, int64_t index) except -1 nogil:
        cdef int64_t offset = self.start + index * self.piece_bytes
        cdef int64_t limit = offset + self.piece_bytes
        cdef bint guessed = False, added = False, waited = False, fine = False
        cdef Cursor first
        cdef size_t field
        try:
            piece.load(self.base, offset, min(self.piece_bytes * 33 // 32, self.size - offset))
            first = likely_record(piece.text, piece.end) if index else piece.text
            guessed = first != NULL and piece.read_records(first, limit, self.size)
            waited = PyThread_acquire_lock(self.turns[index], WAIT_LOCK)
            if self.failed or self.ended or self.position >= limit:
                fine = not self.failed
            elif (guessed and piece.start == self.position) or self.scan_again(piece, limit):
                self.add(piece)
                fine = added = True
        finally:
            if not waited:
                PyThread_acquire_lock(self.turns[index], WAIT_LOCK)
            self.failed = not fine
            if self.failed or self.ended:
                PyThread_acquire_lock(self.turns.back(), WAIT_LOCK)
                self.taken = self.pieces
                PyThread_release_lock(self.turns.back())
            PyThread_release_lock(self.turns[index + 1])
        for field in range(piece.columns.size() if added else 0):
            if piece.columns[field].size:
                memcpy(
                    piece.places[field], piece.columns[field].values, piece.columns[field].size * 8
                )
        return 0

    cdef bint scan_again(self, Piece piece, int64_t limit) except -1 nogil:
        """From the true start, with ever more text: a record may be longer than a piece."""
        cdef int64_t size = self.piece_bytes, left = self.size - self.position
        while True:
            size = min(2 * size, left)
            piece.load(self.base, self.position, size)
            if piece.read_records(piece.text, limit, self.size):
                return True
            if size == left:
                return False

    cdef int add(self, Piece piece) except -1 nogil:
        """All but the numbers, which only get their places: copying them needs no turn."""
        cdef Column *whole
        cdef Column *part
        cdef size_t field, i
        for field in range(self.columns.size()):
            whole, part = &self.columns[field], &piece.columns[field]
            if not part.records:
                continue
            pad(whole, self.records)
            for i in range(part.stretches.size()):
                extend(whole, part.stretches[i].value, part.stretches[i].length)
            whole.spellings.append(part.spellings)
            if whole.size + part.size > whole.capacity:
                with gil:
                    self.add_block(field, part.size, piece.stop)
            piece.places[field] = whole.values + whole.size
            whole.size += part.size
        self.records += piece.records
        self.position, self.ended = piece.stop, piece.ended
        return 0

    cdef int add_block(self, size_t field, size_t needed, int64_t stop) except -1:
        """With room for what is yet to come. Memory that is never written to costs nothing."""
        cdef Column *column = &self.columns[field]
        blocks = self.filled(field)
        share_read = <double>(stop - self.start) / (self.size - self.start)
        size = int((sum(map(len, blocks)) + needed) / share_read * 1.4)
        if size * 8 < HUGE_PAGE:
            block = np.empty(size)
        else:
            # NumPy asks for huge pages, which are cleared twice as fast, but only whole ones count.
            block = np.empty(size + HUGE_PAGE // 4)
            block = block[-block.__array_interface__["data"][0] % <object>HUGE_PAGE // 8 :]
        cdef double[::1] view = block
        self.blocks[field] = [*blocks, block]
        column.values, column.size, column.capacity = &view[0], 0, view.shape[0]
        return 0

    cdef list filled(self, size_t field):
        blocks = list(self.blocks[field])
        if blocks:
            blocks.append(blocks.pop()[: self.columns[field].size])
        return blocks
