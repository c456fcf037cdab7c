from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

cdef enum:
    HIT = 1
    IGNORED = 2


def fill_matches(
    const double[::1] oks,
    const int64_t[::1] offsets,
    const int64_t[::1] first_truths,
    const int64_t[::1] turns,
    const uint8_t[:] crowd,
    const uint8_t[:] ignored,
    const double[:] thresholds,
    int32_t[:, ::1] partners,
    uint8_t[:, ::1] outcomes,
):
    """Greedy matching under one ignore mask. Unmatched predictions are left as they are.

    `partners` may have no columns, if only the outcomes are wanted.
    """
    cdef Py_ssize_t levels = thresholds.shape[0], level, i, prediction, cell, truth, best, spare
    cdef vector[uint8_t] taken = vector[uint8_t](crowd.shape[0] * levels)
    cdef vector[int64_t] near = vector[int64_t](crowd.shape[0])
    cdef Py_ssize_t count, j, shift
    cdef double lowest = 1, highest, best_oks, spare_oks
    with nogil:
        for level in range(levels):
            lowest = min(lowest, thresholds[level])
        for i in range(turns.shape[0]):
            prediction = turns[i]
            shift = first_truths[prediction] - offsets[prediction]
            count, highest = 0, -1
            for cell in range(offsets[prediction], offsets[prediction + 1]):
                near[count] = cell
                count += oks[cell] >= lowest
                highest = max(highest, oks[cell])
            if count == 0:
                continue
            for level in range(levels):
                if thresholds[level] > highest:
                    continue
                best = spare = -1
                best_oks = spare_oks = thresholds[level]
                for j in range(count):
                    cell = near[j]
                    truth = cell + shift
                    if taken[truth * levels + level]:
                        continue
                    # With >=, a tie goes to the last truth, as in the reference.
                    if ignored[truth]:
                        if oks[cell] >= spare_oks:
                            spare, spare_oks = truth, oks[cell]
                    elif oks[cell] >= best_oks:
                        best, best_oks = truth, oks[cell]
                truth = best if best >= 0 else spare
                if truth >= 0:
                    taken[truth * levels + level] = not crowd[truth]
                    if partners.shape[1]:
                        partners[level, prediction] = <int32_t>truth
                    outcomes[level, prediction] = HIT if best >= 0 else IGNORED
