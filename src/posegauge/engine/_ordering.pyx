from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

cdef enum:
    BITS = 11
    BUCKETS = 1 << BITS
    PASSES = 3
    INDEX_BITS = 64 - PASSES * BITS


cdef inline uint64_t descending_key(double score) noexcept nogil:
    """An integer that is smaller for a higher score."""
    cdef uint64_t bits
    if score == 0:
        score = 0  # -0.0 ties with 0.0
    memcpy(&bits, &score, 8)
    return bits if bits >> 63 else ~bits & (~(<uint64_t>0) >> 1)


cdef inline Py_ssize_t bucket(uint64_t key, Py_ssize_t step) noexcept nogil:
    return key >> (INDEX_BITS + step * BITS) & (BUCKETS - 1)


def fill_ranking(const double[:] scores, int64_t[::1] ranking):
    """Several times as fast as NumPy's stable sort, for fewer than 2**31 scores.

    A radix sort orders the scores by their leading bits, each packed with its index; then the
    few runs that agree in those bits but not in the rest are sorted in full.
    """
    cdef Py_ssize_t n = scores.shape[0], i, step, total, count, first = 0
    cdef uint64_t index_mask = (1ULL << INDEX_BITS) - 1
    cdef vector[uint64_t] spare = vector[uint64_t](n)
    cdef vector[int64_t] starts = vector[int64_t](PASSES * BUCKETS)
    cdef vector[pair[uint64_t, int64_t]] run
    cdef uint64_t *source = spare.data()
    cdef uint64_t *target
    cdef uint64_t leading = 0
    cdef int64_t *start
    cdef bint ordered = True
    if n == 0:
        return
    target = <uint64_t *>&ranking[0]
    with nogil:
        for i in range(n):
            source[i] = descending_key(scores[i]) & ~index_mask | i
            for step in range(PASSES):
                starts[step * BUCKETS + bucket(source[i], step)] += 1
        # An odd number of passes leaves the result in `ranking`.
        for step in range(PASSES):
            start, total = &starts[step * BUCKETS], 0
            for i in range(BUCKETS):
                count, start[i] = start[i], total
                total += count
            for i in range(n):
                count = bucket(source[i], step)
                target[start[count]] = source[i]
                start[count] += 1
            source, target = target, source
        for i in range(n + 1):
            if i == n or source[i] >> INDEX_BITS != leading:
                if not ordered:
                    run.clear()
                    for step in range(first, i):
                        run.push_back(
                            pair[uint64_t, int64_t](descending_key(scores[source[step]]), source[step])
                        )
                    sort(run.begin(), run.end())
                    for step in range(first, i):
                        source[step] = run[step - first].second
                if i == n:
                    break
                first, ordered, leading = i, True, source[i] >> INDEX_BITS
            source[i] &= index_mask
            if i > first and scores[source[i]] > scores[source[i - 1]]:
                ordered = False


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
