from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

cdef enum:
    BITS = 11
    BUCKETS = 1 << BITS
    PASSES = 6


cdef inline uint64_t descending_key(double score) noexcept nogil:
    """An integer that is smaller for a higher score."""
    cdef uint64_t bits
    if score == 0:
        score = 0  # -0.0 ties with 0.0
    memcpy(&bits, &score, 8)
    return bits if bits >> 63 else ~bits & (~(<uint64_t>0) >> 1)


def fill_ranking(const double[:] scores, int64_t[::1] ranking):
    """A stable radix sort, several times as fast as NumPy's stable sort of floats."""
    cdef Py_ssize_t n = scores.shape[0], i, step, total, count
    cdef vector[uint64_t] keys = vector[uint64_t](n)
    cdef vector[int64_t] spare = vector[int64_t](n)
    cdef vector[int64_t] starts = vector[int64_t](PASSES * BUCKETS)
    cdef int64_t *source
    cdef int64_t *target
    cdef int64_t *start
    if n == 0:
        return
    with nogil:
        source, target = &ranking[0], spare.data()
        for i in range(n):
            keys[i] = descending_key(scores[i])
            source[i] = i
            for step in range(PASSES):
                starts[step * BUCKETS + (keys[i] >> (step * BITS) & (BUCKETS - 1))] += 1
        # An even number of passes leaves the result in `ranking`.
        for step in range(PASSES):
            start, total = &starts[step * BUCKETS], 0
            for i in range(BUCKETS):
                count, start[i] = start[i], total
                total += count
            for i in range(n):
                count = keys[source[i]] >> (step * BITS) & (BUCKETS - 1)
                target[start[count]] = source[i]
                start[count] += 1
            source, target = target, source


def fill_groups(
    const int64_t[::1] ranking,
    const int64_t[:] images,
    const int64_t[::1] offsets,
    int64_t[::1] grouped,
):
    cdef vector[int64_t] filled = vector[int64_t](offsets.shape[0])
    cdef Py_ssize_t i, image
    with nogil:
        for i in range(ranking.shape[0]):
            image = images[ranking[i]]
            if offsets[image] + filled[image] < offsets[image + 1]:
                grouped[offsets[image] + filled[image]] = ranking[i]
                filled[image] += 1


def fill_repeats(
    const int64_t[::1] ranking,
    const double[:] scores,
    const int64_t[:] images,
    const int64_t[:] weights,
    int64_t[::1] repeated,
):
    cdef Py_ssize_t start = 0, stop, size = 0, i, _, first
    with nogil:
        while start < ranking.shape[0]:
            first, stop = ranking[start], start + 1
            while (
                stop < ranking.shape[0]
                and scores[ranking[stop]] == scores[first]
                and images[ranking[stop]] == images[first]
            ):
                stop += 1
            for _ in range(weights[images[first]]):
                for i in range(start, stop):
                    repeated[size] = ranking[i]
                    size += 1
            start = stop
