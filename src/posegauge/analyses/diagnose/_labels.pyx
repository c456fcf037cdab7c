from libc.math cimport INFINITY, fabs, isnan, log, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t

from posegauge.engine._similarity cimport exponent, falloff

cdef enum:
    GOOD = 1
    JITTER = 2
    INVERSION = 3
    SWAP = 4
    MISS = 5

# From this exponent on, a similarity is lost in the rounding of a sum.
cdef double NEGLIGIBLE = 36


def fill_labels(
    const double[:, :, :] pool,
    const int64_t[::1] slots,
    const int64_t[::1] rows,
    const int64_t[::1] owners,
    const int64_t[::1] first_truths,
    const int64_t[::1] truth_counts,
    const double[:, :, :] truths,
    const double[:] areas,
    const double[:] sigmas,
    const int64_t[::1] mirror,
    uint8_t[:, ::1] labels,
    double[:, :, ::1] corrected,
):
    """Put into these `rows` each keypoint's label, and where a wrong one goes when corrected."""
    cdef Py_ssize_t p, k, own, first, stop, side, joint, turn, truth
    cdef double nearest, square, least, area, x, y, target
    cdef uint8_t label
    with nogil:
        for p in range(slots.shape[0]):
            own, first = owners[p], first_truths[p]
            stop = first + truth_counts[p]
            for k in range(sigmas.shape[0]):
                if not truths[own, k, 2] > 0:
                    continue
                nearest, least, area, label = INFINITY, INFINITY, 1, MISS
                # The first candidate wins a tie: own joint, others', own mirror, others' mirrors.
                for side in range(1 + (mirror[k] != k)):
                    joint = mirror[k] if side else k
                    for turn in range(first - 1, stop):
                        truth = own if turn < first else turn
                        x = pool[slots[p], k, 0] - truths[truth, joint, 0]
                        y = pool[slots[p], k, 1] - truths[truth, joint, 1]
                        square = x * x + y * y
                        x = square / (areas[truth] + 2.220446049250313e-16)
                        if x < nearest and turn != own and truths[truth, joint, 2] > 0:
                            nearest, least, area = x, square, areas[truth]
                            label = SWAP if truth != own else INVERSION if side else GOOD
                target = min(falloff(exponent(least, sigmas[k], area)), 1 - 2.220446049250313e-16)
                if target < 0.5:
                    label, target = MISS, 0.5
                elif label == GOOD and target < 0.85:
                    label, target = JITTER, 0.85
                labels[rows[p], k] = label
                if label != GOOD:
                    # With σ and not 2σ, as published: the similarity becomes the target's 4th root.
                    x = sqrt(-2 * log(target) * areas[own] * (sigmas[k] * sigmas[k]))
                    corrected[rows[p], k, 0] = truths[own, k, 0] + x
                    corrected[rows[p], k, 1] = truths[own, k, 1]


cdef inline double closeness(double x, double y, double reach) noexcept nogil:
    cdef double e = (x * x + y * y) * reach
    return falloff(e) if e < NEGLIGIBLE else 0


cdef inline double beyond(double value, double start, double length) noexcept nogil:
    """The distance to a box's side that is widened by its length both ways, as OKS has it."""
    return max(start - length - value, 0.0) + max(value - start - 2 * length, 0.0)


def fill_changes(
    const double[:, :, :] pool,
    const int64_t[::1] slots,
    const uint8_t[:, ::1] labels,
    const double[:, :, ::1] corrected,
    const int64_t[::1] first_cells,
    const int64_t[::1] first_truths,
    const int64_t[::1] truth_counts,
    const double[:, :, :] truths,
    const int64_t[::1] labelled,
    const double[:] areas,
    const double[:, :] boxes,
    const double[:] sigmas,
    int64_t[::1] cells_out,
    int32_t[::1] keypoints_out,
    int32_t[::1] labels_out,
    double[::1] amounts_out,
):
    """List what correcting each wrong keypoint adds to each OKS, and return how many those are."""
    cdef Py_ssize_t p, j, k, truth, count = 0
    cdef double x, y, u, v, reach, change
    with nogil:
        for p in range(slots.shape[0]):
            for k in range(sigmas.shape[0]):
                if labels[p, k] <= GOOD:
                    continue
                u, v = corrected[p, k, 0], corrected[p, k, 1]
                for j in range(truth_counts[p]):
                    truth = first_truths[p] + j
                    x, y = pool[slots[p], k, 0], pool[slots[p], k, 1]
                    reach = 1 / (8 * sigmas[k] * sigmas[k] * (areas[truth] + 2.220446049250313e-16))
                    if truths[truth, k, 2] > 0:
                        change = closeness(u - truths[truth, k, 0], v - truths[truth, k, 1], reach)
                        change -= closeness(x - truths[truth, k, 0], y - truths[truth, k, 1], reach)
                        change /= labelled[truth]
                    elif labelled[truth]:
                        continue
                    else:
                        if isnan(x) or isnan(y):
                            x = y = 0
                        change = closeness(
                            beyond(u, boxes[truth, 0], boxes[truth, 2]),
                            beyond(v, boxes[truth, 1], boxes[truth, 3]),
                            reach,
                        ) - closeness(
                            beyond(x, boxes[truth, 0], boxes[truth, 2]),
                            beyond(y, boxes[truth, 1], boxes[truth, 3]),
                            reach,
                        )
                        change /= sigmas.shape[0]
                    cells_out[count], amounts_out[count] = first_cells[p] + j, change
                    keypoints_out[count], labels_out[count] = k, labels[p, k]
                    count += fabs(change) > 1e-15
    return count
