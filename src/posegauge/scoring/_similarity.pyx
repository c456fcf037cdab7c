from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int64_t


cdef inline double outside(double value, double low, double high) noexcept nogil:
    # Written so that NaN stays NaN.
    return (0.0 if low - value < 0 else low - value) + (0.0 if value - high < 0 else value - high)


def fill_oks(
    const double[:, :, :] pool,
    const int64_t[::1] slots,
    const int64_t[::1] first_truths,
    const int64_t[::1] offsets,
    const double[:, :, :] truths,
    const double[:] areas,
    const double[:, :] boxes,
    const double[:] sigmas,
    const int64_t[::1] chosen,
    double[::1] table,
):
    cdef Py_ssize_t i, prediction, slot, cell, truth, k, count, keypoints = sigmas.shape[0]
    cdef double total, x, y, width, height
    with nogil:
        for i in range(chosen.shape[0]):
            prediction = chosen[i]
            slot = slots[prediction]
            for cell in range(offsets[prediction], offsets[prediction + 1]):
                truth = first_truths[prediction] + cell - offsets[prediction]
                total, count = 0, 0
                for k in range(keypoints):
                    if truths[truth, k, 2] > 0:
                        count += 1
                        total += similarity(
                            pool[slot, k, 0] - truths[truth, k, 0],
                            pool[slot, k, 1] - truths[truth, k, 1],
                            sigmas[k],
                            areas[truth],
                        )
                if count == 0:
                    count = keypoints
                    x, y = boxes[truth, 0], boxes[truth, 1]
                    width, height = boxes[truth, 2], boxes[truth, 3]
                    for k in range(keypoints):
                        total += similarity(
                            outside(pool[slot, k, 0], x - width, x + width * 2),
                            outside(pool[slot, k, 1], y - height, y + height * 2),
                            sigmas[k],
                            areas[truth],
                        )
                table[cell] = total / count


def fill_similarities(
    const double[:, :, :] shifts, const double[:] sigmas, const double[:] areas, double[:, ::1] out
):
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(out.shape[0]):
            for k in range(out.shape[1]):
                out[i, k] = similarity(shifts[i, k, 0], shifts[i, k, 1], sigmas[k], areas[i])


def fill_extents(
    const double[:, :, :] points, bint labelled_only, double[:, ::1] bounds, int64_t[::1] counts
):
    cdef Py_ssize_t i, k, count
    cdef double x, y, left, top, right, bottom
    with nogil:
        for i in range(points.shape[0]):
            left, top, right, bottom, count = INFINITY, INFINITY, -INFINITY, -INFINITY, 0
            for k in range(points.shape[1]):
                if labelled_only and not points[i, k, 2] > 0:
                    continue
                x, y = points[i, k, 0], points[i, k, 1]
                if x == x and y == y:
                    count += 1
                    left = x if x < left else left
                    right = x if x > right else right
                    top = y if y < top else top
                    bottom = y if y > bottom else bottom
                elif fabs(x) == INFINITY or fabs(y) == INFINITY:
                    left, right = -INFINITY, INFINITY
            if left > right:
                left = top = right = bottom = NAN
            bounds[i, 0], bounds[i, 1], bounds[i, 2], bounds[i, 3] = left, top, right, bottom
            counts[i] = count
