from libc.math cimport ceil
from libc.stdint cimport int64_t, uint8_t
from libcpp.vector cimport vector

cdef enum:
    FALSE_POSITIVE = 0
    HIT = 1


cdef void slope(
    const int64_t *wrong_at, Py_ssize_t hits, int64_t truths, const double[::1] recalls, double *out
) noexcept nogil:
    """Each recall point lies between the last prediction before some hit, and that hit."""
    cdef Py_ssize_t point, passed = hits
    cdef double best = 0, before
    for point in range(recalls.shape[0] - 1, -1, -1):
        while <double>passed / truths > recalls[point]:
            best = max(best, passed / <double>(wrong_at[passed - 1] + passed))
            passed -= 1
        if passed == hits:
            out[point] = 0
            continue
        before = passed / <double>(wrong_at[passed] + passed) if wrong_at[passed] else 1
        out[point] = best + max(before - best, 0) * (passed + 1 - recalls[point] * truths)


def fill_curves(
    const uint8_t[:, ::1] outcomes,
    const int64_t[::1] ranking,
    const double[:] scores,
    int64_t truths,
    const double[::1] recalls,
    bint sloped,
    double[:, ::1] precision_out,
    double[:, ::1] score_out,
    double[::1] recall_out,
):
    """The curves of one ignore variant, a row per threshold; `truths` must be positive.

    A `sloped` curve starts at precision 1, joins the corners of the envelope by straight lines,
    and is 0 from the last recall on.
    """
    cdef Py_ssize_t n = ranking.shape[0], points = recalls.shape[0], level, i, point, hits, wrong
    cdef Py_ssize_t most = min(n, truths)
    # Precision only rises at a hit, so the state at each hit is all that the curve needs.
    cdef vector[int64_t] wrong_at = vector[int64_t](most + 1)
    cdef vector[int64_t] place_at = vector[int64_t](most + 1)
    cdef vector[int64_t] needed = vector[int64_t](points)
    cdef const uint8_t *row
    cdef uint8_t outcome
    cdef double best, precision
    with nogil:
        for point in range(points):
            i = max(<Py_ssize_t>ceil(recalls[point] * truths) - 1, 0)
            while <double>i / truths < recalls[point]:
                i += 1
            needed[point] = i
        for level in range(outcomes.shape[0]):
            row = &outcomes[level, 0]
            hits = wrong = 0
            for i in range(n):
                outcome = row[ranking[i]]
                wrong_at[hits], place_at[hits] = wrong, i
                wrong += outcome == FALSE_POSITIVE
                hits += outcome == HIT
                if hits >= most:
                    break
            recall_out[level] = <double>hits / truths
            best, i = 0, hits
            for point in range(points - 1, -1, -1):
                if needed[point] > hits or n == 0:
                    precision_out[level, point] = score_out[level, point] = 0
                    continue
                while i >= max(needed[point], 1):
                    precision = i / (<double>(wrong_at[i - 1] + i) + 2.220446049250313e-16)
                    best = precision if precision > best else best
                    i -= 1
                precision_out[level, point] = best
                score_out[level, point] = scores[
                    ranking[place_at[needed[point] - 1] if needed[point] else 0]
                ]
            if sloped:
                slope(wrong_at.data(), hits, truths, recalls, &precision_out[level, 0])
