from libc.stdint cimport int64_t, uint8_t

from posegauge.engine._similarity cimport similarity

cdef enum:
    GOOD = 1
    JITTER = 2
    INVERSION = 3
    SWAP = 4
    MISS = 5


def fill_labels(
    const double[:, :, :] points,
    const int64_t[::1] owners,
    const int64_t[::1] first_truths,
    const int64_t[::1] truth_counts,
    const double[:, :, :] truths,
    const double[:] areas,
    const double[:] sigmas,
    const int64_t[::1] mirror,
    uint8_t[:, ::1] labels,
    double[:, ::1] closeness,
):
    cdef Py_ssize_t p, k, own, first, stop, side, joint, turn, truth
    cdef double best, value
    cdef uint8_t label
    with nogil:
        for p in range(points.shape[0]):
            own, first = owners[p], first_truths[p]
            stop = first + truth_counts[p]
            for k in range(sigmas.shape[0]):
                if not truths[own, k, 2] > 0:
                    continue
                best, label = -1, MISS
                # The first candidate wins a tie: own joint, others', own mirror, others' mirrors.
                for side in range(1 + (mirror[k] != k)):
                    joint = mirror[k] if side else k
                    for turn in range(first - 1, stop):
                        truth = own if turn < first else turn
                        if turn == own or not truths[truth, joint, 2] > 0:
                            continue
                        value = similarity(
                            points[p, k, 0] - truths[truth, joint, 0],
                            points[p, k, 1] - truths[truth, joint, 1],
                            sigmas[k],
                            areas[truth],
                        )
                        if value > best:
                            best = value
                            label = SWAP if truth != own else INVERSION if side else GOOD
                if best < 0.5:
                    label = MISS
                elif label == GOOD and best < 0.85:
                    label = JITTER
                labels[p, k], closeness[p, k] = label, best
