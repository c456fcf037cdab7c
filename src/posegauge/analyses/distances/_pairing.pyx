from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t, uint8_t


def fill_nearest(
    const double[:, :, :] pool,
    const int64_t[:] slots,
    const uint8_t[:, :] found,
    const int64_t[::1] starts,
    const int64_t[::1] stops,
    const double[:, :, :] labels,
    const double[:] reaches,
    int64_t[::1] partners,
):
    """In turn, each pose takes the nearest free truth from its start to its stop, if in reach.

    Absent labels are NaN, and a free truth's partner is -1.
    """
    cdef Py_ssize_t pose, slot, truth, k, count, nearest
    cdef double x, y, square, total, least
    cdef bint shared
    with nogil:
        for pose in range(slots.shape[0]):
            slot, nearest, least = slots[pose], -1, INFINITY
            for truth in range(starts[pose], stops[pose]):
                if partners[truth] >= 0:
                    continue
                total, count = 0, 0
                for k in range(labels.shape[1]):
                    x = pool[slot, k, 0] - labels[truth, k, 0]
                    y = pool[slot, k, 1] - labels[truth, k, 1]
                    square = x * x + y * y
                    shared = (square == square) & found[slot, k]
                    total += sqrt(square if shared else 0)
                    count += shared
                if count and total / count < least:
                    nearest, least = truth, total / count
            if nearest >= 0 and least < reaches[nearest]:
                partners[nearest] = pose


def fill_least_squares(
    const double[:, :, :] pool,
    const int64_t[:] slots,
    const uint8_t[:, :] found,
    const int64_t[::1] starts,
    const int64_t[::1] stops,
    const double[:, :, :] labels,
    double[:, ::1] least,
):
    """Lower each label's square to that of its distance from the same keypoint of any pose."""
    cdef Py_ssize_t pose, slot, truth, k
    cdef double x, y, square
    with nogil:
        for pose in range(slots.shape[0]):
            slot = slots[pose]
            for truth in range(starts[pose], stops[pose]):
                for k in range(labels.shape[1]):
                    x = pool[slot, k, 0] - labels[truth, k, 0]
                    y = pool[slot, k, 1] - labels[truth, k, 1]
                    square = x * x + y * y
                    if found[slot, k] and square < least[truth, k]:
                        least[truth, k] = square
