from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from posegauge._utils._bits cimport trailing_zeros

cdef enum:
    HIT = 1  # and IGNORED is one more
    # A lane is one variant at one threshold, and has one bit of a word.
    LANES = 64


# The lanes in which a truth is taken, in which it is ignored, and in which the OKS at hand passes.
cdef struct Truth:
    uint64_t taken, ignored, passed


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
    cdef Py_ssize_t levels = thresholds.shape[0], total = ignored.shape[0] * levels
    cdef Py_ssize_t batch, start, lane, i, j, prediction, shown, first, turn
    cdef Py_ssize_t variant, level, lowest_variant, order = 1 if first_of_equals else -1
    # Of the truths in the present image, counted from its first.
    cdef vector[Truth] truths
    cdef Truth *truth
    cdef vector[pair[double, Py_ssize_t]] near
    cdef vector[uint64_t] of_level, of_variant
    cdef uint8_t *outcome_rows[LANES]
    cdef int32_t *partner_rows[LANES]
    cdef uint64_t seeking, won
    cdef const double *row
    cdef double lowest = 1
    with nogil:
        for level in range(levels):
            lowest = min(lowest, thresholds[level])
        for batch in range((total + LANES - 1) // LANES if turns.shape[0] else 0):
            start, first = batch * LANES, -1
            lowest_variant = start // levels
            of_level.assign(levels, 0)
            of_variant.clear()
            for lane in range(min(total - start, <Py_ssize_t>LANES)):
                variant, level = (start + lane) // levels, (start + lane) % levels
                of_variant.resize(variant - lowest_variant + 1)
                of_variant[variant - lowest_variant] |= 1ULL << lane
                of_level[level] |= 1ULL << lane
                outcome_rows[lane] = &outcomes[variant, level, 0]
                partner_rows[lane] = &partners[variant, level, 0]
            for i in range(turns.shape[0]):
                prediction = turns[i]
                shown = offsets[prediction + 1] - offsets[prediction]
                if shown == 0:
                    continue
                if first != first_truths[prediction]:
                    first = first_truths[prediction]
                    truths.assign(shown, Truth(0, 0, 0))
                    for variant in range(<Py_ssize_t>of_variant.size()):
                        for j in range(shown):
                            truths[j].ignored |= of_variant[variant] * (
                                ignored[lowest_variant + variant, first + j] != 0
                            )
                row = &oks[offsets[prediction]]
                near.clear()
                for j in range(shown):
                    if row[j] >= lowest:
                        near.push_back(pair[double, Py_ssize_t](-row[j], order * j))
                        won = 0
                        for level in range(levels):
                            won |= of_level[level] * (row[j] >= thresholds[level])
                        truths[j].passed = won
                # The most similar first. In the reference, a tie goes to the last truth.
                if near.size() > 1:
                    sort(near.begin(), near.end())
                    near.resize(1 if best_only else near.size())
                seeking = ~0ULL
                # There, ignored truths come second too.
                for turn in range(1 if first_of_equals else 2):
                    for j in range(<Py_ssize_t>near.size()):
                        truth = &truths[order * near[j].second]
                        won = seeking & truth.passed & ~truth.taken
                        if not (first_of_equals or turn):
                            won &= ~truth.ignored
                        seeking &= ~won
                        if not crowd[first + (truth - truths.data())]:
                            truth.taken |= won
                        while won:
                            lane = trailing_zeros(won)
                            won &= won - 1
                            outcome_rows[lane][prediction] = HIT + (truth.ignored >> lane & 1)
                            if partners.shape[2]:
                                partner_rows[lane][prediction] = first + (truth - truths.data())
