from libc.math cimport INFINITY, exp
from libc.stdint cimport int64_t, uint8_t
from libcpp.vector cimport vector

# A score falls with the square of the overlap. So two keypoints whose exponents add up to this
# change it by less than 1e-10, and a pair of poses whose nearest has half of it does too.
cdef double NEGLIGIBLE = 21


cdef struct Pose:
    double left, top, right, bottom, area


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


cdef inline double summed_similarity(
    const double *a, const double *b, const double *weights, Py_ssize_t count, double area,
    double *near,
) noexcept nogil:
    """Of two poses, each `count` x and then as many y."""
    cdef Py_ssize_t k, found = 0
    cdef double x, y, total = 0, nearest = INFINITY, limit = NEGLIGIBLE * area, scale
    for k in range(count):
        x, y = a[k] - b[k], a[count + k] - b[count + k]
        near[k] = (x * x + y * y) * weights[k]
    for k in range(count):
        nearest = min(nearest, near[k])
    if not 2 * nearest < limit:
        return 0
    limit, scale = limit - nearest, -1 / area
    for k in range(count):
        near[found] = near[k]
        found += near[k] < limit
    for k in range(found):
        total += exp(near[k] * scale)
    return total


def fill_scores(
    const double[::1] oks,
    const int64_t[::1] offsets,
    const int64_t[::1] first_truths,
    const uint8_t[::1] ignored,
    const double[:, :, ::1] given,
    const int64_t[::1] label_rows,
    const uint8_t[:, ::1] labels,
    const double[:, :, ::1] corrected,
    unsigned int moved_labels,
    const double[:] sigmas,
    const int64_t[::1] starts,
    double[::1] scores,
):
    """Score the images that begin at `starts`. `moved_labels` has a bit for each label's code."""
    cdef Py_ssize_t count = sigmas.shape[0], image, first, i, j, k, p, row, best, other, live
    cdef vector[int64_t] order
    cdef vector[Pose] poses
    cdef vector[double] points, weights = vector[double](count), near = vector[double](count + 1)
    cdef double x, y, area, least = INFINITY
    cdef double *own
    cdef double *laid
    cdef const double *sides[2]
    cdef Pose a, b
    with nogil:
        for k in range(count):
            weights[k] = 1 / (8 * sigmas[k] * sigmas[k])
            least = min(least, weights[k])
        for image in range(starts.shape[0] - 1):
            first, own = starts[image], &scores[starts[image]]
            order.clear()
            for p in range(first, starts[image + 1]):
                x = 0
                for j in range(offsets[p + 1] - offsets[p]):
                    x = max(x, oks[offsets[p] + j] * (not ignored[first_truths[p] + j]))
                scores[p] = x
                if x > 0:
                    order.push_back(p - first)
            live = order.size()
            if live < 2:
                continue
            poses.resize(starts[image + 1] - first)
            points.resize(max(points.size(), poses.size() * 2 * count))
            for i in range(live):
                p, laid = first + order[i], &points[order[i] * 2 * count]
                row, a = label_rows[p], Pose(INFINITY, INFINITY, -INFINITY, -INFINITY, 0)
                sides[0] = &given[p, 0, 0]
                sides[1] = &corrected[row, 0, 0] if row >= 0 else sides[0]
                for k in range(count):
                    j = moved_labels >> labels[row, k] & 1 if row >= 0 else 0
                    x, y = sides[j][2 * k], sides[j][2 * k + 1]
                    laid[k], laid[count + k] = x, y
                    a.left, a.right = min(a.left, x), max(a.right, x)
                    a.top, a.bottom = min(a.top, y), max(a.bottom, y)
                a.area = (a.right - a.left) * (a.bottom - a.top)
                poses[order[i]] = a
            for i in range(live - 1):
                sort_by_score(&order[i], live - i, own)
                best = order[i]
                a = poses[best]
                for j in range(i + 1, live):
                    other = order[j]
                    b = poses[other]
                    area = (a.area + b.area) / 2 + 2.220446049250313e-16
                    x = max(max(a.left - b.right, b.left - a.right), 0.0)
                    y = max(max(a.top - b.bottom, b.top - a.bottom), 0.0)
                    if (x * x + y * y) * least >= NEGLIGIBLE / 2 * area:
                        continue
                    x = summed_similarity(
                        &points[best * 2 * count],
                        &points[other * 2 * count],
                        weights.data(),
                        count,
                        area,
                        near.data(),
                    ) / count
                    if x > 1e-8:
                        own[other] *= exp(-x * x / 0.5)
