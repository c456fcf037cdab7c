from libc.math cimport exp
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from posegauge.engine._similarity cimport similarity


cdef void sort_by_score(int64_t *order, Py_ssize_t count, const double *scores) noexcept nogil:
    """Stable. An insertion sort, because each round moves only the neighbours of one pose."""
    cdef Py_ssize_t i, j
    cdef int64_t moved
    for i in range(1, count):
        moved, j = order[i], i
        while j and scores[order[j - 1]] < scores[moved]:
            order[j] = order[j - 1]
            j -= 1
        order[j] = moved


def suppress(
    const double[:, :, :] pool,
    const int64_t[::1] slots,
    const double[::1] areas,
    const double[:] sigmas,
    const int64_t[::1] starts,
    double[::1] scores,
):
    cdef vector[int64_t] order = vector[int64_t](scores.shape[0])
    cdef Py_ssize_t image, i, j, k, best, other, stop
    cdef double overlap, area
    with nogil:
        for i in range(scores.shape[0]):
            order[i] = i
        for image in range(starts.shape[0] - 1):
            stop = starts[image + 1]
            for i in range(starts[image], stop - 1):
                sort_by_score(&order[i], stop - i, &scores[0])
                best = order[i]
                if scores[best] == 0:
                    break
                for j in range(i + 1, stop):
                    other = order[j]
                    overlap, area = 0, (areas[best] + areas[other]) / 2
                    for k in range(sigmas.shape[0]):
                        overlap += similarity(
                            pool[slots[best], k, 0] - pool[slots[other], k, 0],
                            pool[slots[best], k, 1] - pool[slots[other], k, 1],
                            sigmas[k],
                            area,
                        )
                    overlap /= sigmas.shape[0]
                    scores[other] *= exp(-overlap * overlap / 0.5)
