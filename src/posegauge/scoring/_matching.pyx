from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

cdef enum:
    HIT = 1
    IGNORED = 2


cdef inline Py_ssize_t choose(
    const double *oks,
    const int64_t *near,
    Py_ssize_t count,
    double threshold,
    const uint8_t *taken,
    const uint8_t *ignored,
) noexcept nogil:
    """The most similar of the `near` truths that is free, or -1. Ignored ones come second."""
    cdef Py_ssize_t j, truth, best = -1, spare = -1
    cdef double best_oks = threshold, spare_oks = threshold
    for j in range(count):
        truth = near[j]
        if taken[truth]:
            continue
        # With >=, a tie goes to the last truth, as in the reference.
        if ignored[truth]:
            if oks[truth] >= spare_oks:
                spare, spare_oks = truth, oks[truth]
        elif oks[truth] >= best_oks:
            best, best_oks = truth, oks[truth]
    return best if best >= 0 else spare


cdef inline Py_ssize_t choose_first(
    const double *oks,
    const int64_t *near,
    Py_ssize_t count,
    double threshold,
    const uint8_t *taken,
    bint best_only,
) noexcept nogil:
    """As `choose`, but a tie goes to the first truth. With `best_only` there is no second best."""
    cdef Py_ssize_t j, truth, best = -1
    for j in range(count):
        truth = near[j]
        if oks[truth] < threshold or (taken[truth] and not best_only):
            continue
        if best < 0 or oks[truth] > oks[best]:
            best = truth
    return -1 if best < 0 or taken[best] else best


def fill_matches(
    const double[::1] oks,
    const int64_t[::1] offsets,
    const int64_t[::1] first_truths,
    const int64_t[::1] turns,
    const uint8_t[:] crowd,
    const uint8_t[:, ::1] ignored,
    const double[:] thresholds,
    bint first_of_equals,
    bint best_only,
    int32_t[:, :, ::1] partners,
    uint8_t[:, :, ::1] outcomes,
):
    """Greedy matching under each ignore mask. Unmatched predictions are left as they are.

    `partners` may have no columns, if only the outcomes are wanted.
    """
    cdef Py_ssize_t variants = ignored.shape[0], levels = thresholds.shape[0], variant, level
    cdef Py_ssize_t i, j, prediction, shown, count, truth, first = -1
    # Of the truths in the present image, counted from its first.
    cdef vector[uint8_t] taken
    cdef vector[int64_t] near
    cdef uint8_t *claimed
    cdef const double *row
    cdef double lowest = 1, highest, threshold
    with nogil:
        for level in range(levels):
            lowest = min(lowest, thresholds[level])
        for i in range(turns.shape[0]):
            prediction = turns[i]
            shown = offsets[prediction + 1] - offsets[prediction]
            if shown == 0:
                continue
            if first != first_truths[prediction]:
                first = first_truths[prediction]
                taken.assign(variants * levels * shown, 0)
                near.resize(shown)
            row, count, highest = &oks[offsets[prediction]], 0, -1
            for j in range(shown):
                near[count] = j
                count += row[j] >= lowest
                highest = max(highest, row[j])
            for level in range(levels if count else 0):
                for variant in range(variants if thresholds[level] <= highest else 0):
                    claimed = &taken[(level * variants + variant) * shown]
                    threshold = thresholds[level]
                    if first_of_equals:
                        j = choose_first(row, near.data(), count, threshold, claimed, best_only)
                    else:
                        j = choose(
                            row, near.data(), count, threshold, claimed, &ignored[variant, first]
                        )
                    if j < 0:
                        continue
                    truth = first + j
                    claimed[j] = not crowd[truth]
                    outcomes[variant, level, prediction] = IGNORED if ignored[variant, truth] else HIT
                    if partners.shape[2]:
                        partners[variant, level, prediction] = <int32_t>truth
