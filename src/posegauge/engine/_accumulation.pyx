from libc.math cimport ceil
from libc.stdint cimport int64_t, uint8_t
from libcpp.vector cimport vector

cdef enum:
    FALSE_POSITIVE = 0
    HIT = 1
    # So many draws are followed side by side, which lets the compiler use vector instructions.
    LANES = 64

DRAWS_AT_ONCE = LANES


cdef void find_needed(int64_t truths, const double[::1] recalls, int64_t *needed) noexcept nogil:
    """The number of hits that reaches each recall point."""
    cdef Py_ssize_t point, i
    for point in range(recalls.shape[0]):
        i = max(<Py_ssize_t>ceil(recalls[point] * truths) - 1, 0)
        while <double>i / truths < recalls[point]:
            i += 1
        needed[point] = i


cdef inline Py_ssize_t count_hits(
    const uint8_t *outcomes,
    const int64_t *ranking,
    Py_ssize_t n,
    int64_t truths,
    int64_t *wrong_at,
    int64_t *place_at,
) noexcept nogil:
    """Precision only rises at a hit, so the state at each hit is all that the curve needs."""
    cdef Py_ssize_t i, hits = 0, wrong = 0
    cdef uint8_t outcome
    for i in range(n):
        outcome = outcomes[ranking[i]]
        wrong_at[hits], place_at[hits] = wrong, i
        wrong += outcome == FALSE_POSITIVE
        hits += outcome == HIT
        if hits >= truths:
            break
    return hits


cdef inline void steps(
    const int64_t *wrong_at, Py_ssize_t hits, const int64_t *needed, Py_ssize_t points, double *out
) noexcept nogil:
    """The best precision at each recall point or beyond."""
    cdef Py_ssize_t point, i = hits
    cdef double best = 0, precision
    for point in range(points - 1, -1, -1):
        while i >= max(needed[point], 1):
            precision = i / (<double>(wrong_at[i - 1] + i) + 2.220446049250313e-16)
            best = precision if precision > best else best
            i -= 1
        out[point] = best


cdef void slopes(
    const int64_t *wrong_at, Py_ssize_t hits, int64_t truths, const double[::1] recalls, double *out
) noexcept nogil:
    """Straight lines between the envelope's corners, from precision 1; 0 from the last recall on.

    Each recall point lies between the last prediction before some hit, and that hit.
    """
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
    """The curves of one ignore variant, a row per threshold; `truths` must be positive."""
    cdef Py_ssize_t n = ranking.shape[0], points = recalls.shape[0], level, point, hits
    cdef vector[int64_t] wrong_at = vector[int64_t](min(n, truths) + 1)
    cdef vector[int64_t] place_at = vector[int64_t](min(n, truths) + 1)
    cdef vector[int64_t] needed = vector[int64_t](points)
    with nogil:
        find_needed(truths, recalls, needed.data())
        for level in range(outcomes.shape[0]):
            hits = count_hits(
                &outcomes[level, 0], &ranking[0], n, truths, wrong_at.data(), place_at.data()
            )
            recall_out[level] = <double>hits / truths
            if sloped:
                slopes(wrong_at.data(), hits, truths, recalls, &precision_out[level, 0])
            else:
                steps(wrong_at.data(), hits, needed.data(), points, &precision_out[level, 0])
            for point in range(points):
                if needed[point] > hits or n == 0:
                    score_out[level, point] = 0
                else:
                    score_out[level, point] = scores[
                        ranking[place_at[needed[point] - 1] if needed[point] else 0]
                    ]


def fill_averages(
    const uint8_t[:, ::1] outcomes,
    const int64_t[::1] ranking,
    const int64_t[::1] starts,
    const int64_t[::1] truths,
    const double[::1] recalls,
    bint sloped,
    double[:, :] ap_out,
    double[:, :] recall_out,
):
    """(group, threshold) AP and recall of one variant. Groups without truths are left alone."""
    cdef Py_ssize_t points = recalls.shape[0], group, level, point, hits, n
    cdef vector[int64_t] wrong_at, place_at, needed = vector[int64_t](points)
    cdef vector[double] curve = vector[double](points)
    cdef double total
    with nogil:
        for group in range(truths.shape[0]):
            if truths[group] == 0:
                continue
            n = starts[group + 1] - starts[group]
            wrong_at.resize(min(n, truths[group]) + 1)
            place_at.resize(wrong_at.size())
            find_needed(truths[group], recalls, needed.data())
            for level in range(outcomes.shape[0]):
                hits = count_hits(
                    &outcomes[level, 0],
                    &ranking[starts[group]],
                    n,
                    truths[group],
                    wrong_at.data(),
                    place_at.data(),
                )
                recall_out[group, level], total = <double>hits / truths[group], 0
                if hits and sloped:
                    slopes(wrong_at.data(), hits, truths[group], recalls, curve.data())
                    total = -(curve[0] + curve[points - 1]) / 2
                elif hits:
                    steps(wrong_at.data(), hits, needed.data(), points, curve.data())
                for point in range(points if hits else 0):
                    total += curve[point]
                ap_out[group, level] = total / (points - sloped)


cdef inline void add_lanes(float *sums, const float *weights, float sign) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(LANES):
        sums[lane] += sign * weights[lane]


def fill_drawn_averages(
    const uint8_t[:, ::1] outcomes,
    const int64_t[::1] images,
    const float[:, ::1] weights,
    const float[::1] truths,
    int steps,
    float[:, ::1] ap_out,
    float[:, ::1] hits_out,
):
    """(threshold, lane) AP and hits, from ranked outcomes and (image, lane) weights.

    From the last prediction to the first, each hit adds the best precision so far for every recall
    point that it reaches. `truths` must be positive.
    """
    cdef Py_ssize_t n = images.shape[0], level, i, lane
    cdef float hits[LANES]
    cdef float wrong[LANES]
    cdef float best[LANES]
    cdef float total[LANES]
    cdef float reached[LANES]
    cdef float scale[LANES]
    cdef float precision, before
    # It keeps rounding from missing a recall point that is hit exactly.
    cdef float nudge = 2e-5, tiny = 1e-9
    cdef const float *own
    with nogil:
        for level in range(outcomes.shape[0]):
            for lane in range(LANES):
                hits[lane] = wrong[lane] = best[lane] = total[lane] = 0
                scale[lane] = steps / truths[lane]
            for i in range(n):
                if outcomes[level, i] == HIT:
                    add_lanes(hits, &weights[images[i], 0], 1)
                elif outcomes[level, i] == FALSE_POSITIVE:
                    add_lanes(wrong, &weights[images[i], 0], 1)
            for lane in range(LANES):
                hits_out[level, lane] = hits[lane]
                reached[lane] = <int>(hits[lane] * scale[lane] + nudge)
            for i in range(n - 1, -1, -1):
                own = &weights[images[i], 0]
                if outcomes[level, i] == FALSE_POSITIVE:
                    add_lanes(wrong, own, -1)
                elif outcomes[level, i] == HIT:
                    for lane in range(LANES):
                        precision = hits[lane] / (hits[lane] + wrong[lane] + tiny)
                        best[lane] = precision if precision > best[lane] else best[lane]
                        hits[lane] -= own[lane]
                        before = <int>(hits[lane] * scale[lane] + nudge)
                        total[lane] += best[lane] * (reached[lane] - before)
                        reached[lane] = before
            for lane in range(LANES):
                ap_out[level, lane] = (total[lane] + best[lane]) / (steps + 1)
