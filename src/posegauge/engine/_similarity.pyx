from libc.math cimport INFINITY, NAN, fabs, log, sqrt
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

# A keypoint is far if its similarity is under this share of the floor.
cdef double FAR = 0.2
# From this exponent on, a similarity is exactly 0.
cdef double VANISHED = 746


cdef extern from "<math.h>" nogil:
    """
    #if defined(__GNUC__)
    #define pg_prefetch(address) __builtin_prefetch(address)
    #else
    #define pg_prefetch(address)
    #endif
    """
    void prefetch "pg_prefetch"(const void *)
    bint isunordered(double, double)


cdef extern from "_pairs.h" nogil:
    cdef cppclass Pair:
        Pair operator+(Pair)
        Pair operator-(Pair)
        Pair operator*(Pair)
        double first()
        double second()
        void store(double *)
    Pair pair(double, double)
    Pair pair_at(const double *)
    Pair twice(double)
    Pair least(Pair, Pair)
    Pair most(Pair, Pair)
    Pair if_at_most(Pair, Pair, Pair)


cdef inline double positive(double value) noexcept nogil:
    """max(value, 0), written so that NaN stays NaN and nothing branches."""
    return (value + fabs(value)) / 2


cdef struct Bounds:
    double left, top, right, bottom


cdef Py_ssize_t measure_one_by_one(
    const double[:, :, :] points, Py_ssize_t row, bint labelled_only, Bounds *out
) noexcept nogil:
    """The bounds of one pose's points that are not NaN, and how many those are."""
    cdef double x, y, left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY
    cdef Py_ssize_t k, count = 0
    for k in range(points.shape[1]):
        if labelled_only and not points[row, k, 2] > 0:
            continue
        x, y = points[row, k, 0], points[row, k, 1]
        if isunordered(x, y):
            if fabs(x) == INFINITY or fabs(y) == INFINITY:
                left, right = -INFINITY, INFINITY
            continue
        count += 1
        left = left if left < x else x
        right = right if right > x else x
        top = top if top < y else y
        bottom = bottom if bottom > y else y
    out[0] = Bounds(left, top, right, bottom) if left <= right else Bounds(NAN, NAN, NAN, NAN)
    return count


cdef inline Py_ssize_t measure(
    const double[:, :, :] points, Py_ssize_t row, bint labelled_only, Bounds *out
) noexcept nogil:
    """The same without a branch, unless the sum of the points shows that one is not finite."""
    cdef Pair point, away, low = twice(INFINITY), high = twice(-INFINITY), total = twice(0)
    cdef Py_ssize_t k, count = 0
    if labelled_only:
        for k in range(points.shape[1]):
            point = pair(points[row, k, 0], points[row, k, 1])
            away = if_at_most(twice(points[row, k, 2]), twice(0), twice(INFINITY))
            low, high = least(low, point + away), most(high, point - away)
            total = total + (point + twice(points[row, k, 2]))
            count += points[row, k, 2] > 0
    else:
        count = points.shape[1]
        for k in range(count):
            point = pair(points[row, k, 0], points[row, k, 1])
            low, high, total = least(low, point), most(high, point), total + point
    if not fabs(total.first() + total.second()) < INFINITY:
        return measure_one_by_one(points, row, labelled_only, out)
    out[0] = Bounds(low.first(), low.second(), high.first(), high.second())
    if not count:
        out[0] = Bounds(NAN, NAN, NAN, NAN)
    return count


cdef inline Py_ssize_t square_shifts(
    const double *pose, const double *truth, Py_ssize_t width, double *squares
) noexcept nogil:
    """The squared distance of each keypoint, and how many are near.

    A pose is `width` x and then as many y. A truth has the squares that count as near behind those.
    """
    cdef Pair x, y, near = twice(0)
    cdef Py_ssize_t k
    for k in range(0, width, 2):
        x = pair_at(pose + k) - pair_at(truth + k)
        y = pair_at(pose + width + k) - pair_at(truth + width + k)
        x = x * x + y * y
        x.store(squares + k)
        near = near + if_at_most(x, pair_at(truth + 2 * width + k), twice(1))
    return <Py_ssize_t>(near.first() + near.second())


cdef inline Py_ssize_t square_gaps(
    const double *pose, Bounds box, const double *truth, Py_ssize_t width, double *squares
) noexcept nogil:
    """The same for the distances to a box."""
    cdef Pair x, y, near = twice(0), zero = twice(0)
    cdef Py_ssize_t k
    for k in range(0, width, 2):
        x, y = pair_at(pose + k), pair_at(pose + width + k)
        x = most(zero, twice(box.left) - x) + most(zero, x - twice(box.right))
        y = most(zero, twice(box.top) - y) + most(zero, y - twice(box.bottom))
        x = x * x + y * y
        x.store(squares + k)
        near = near + if_at_most(x, pair_at(truth + 2 * width + k), twice(1))
    return <Py_ssize_t>(near.first() + near.second())


def fill_oks(
    const double[:, :, :] pool,
    const int64_t[::1] slots,
    const int64_t[::1] first_truths,
    const int64_t[::1] offsets,
    const double[:, :, :] truths,
    const double[:] areas,
    const double[:, :] boxes,
    const double[::1] sigmas,
    const int64_t[::1] chosen,
    double floor,
    double[::1] table,
):
    cdef Py_ssize_t i, prediction, slot, cell, truth, k, count, near, keypoints = sigmas.shape[0]
    cdef Py_ssize_t first = -1, j, shown, exact, width = keypoints + keypoints % 2
    cdef double total, x, y, area, farthest = 0, far = min(-log(FAR * floor), VANISHED)
    cdef bint complete, spread
    cdef Bounds pose, box
    # Of the truths in the present image: where their points lie, or where a match is lenient.
    cdef vector[Bounds] targets
    cdef vector[Py_ssize_t] labelled
    cdef vector[double] laid_out
    cdef double *own
    cdef vector[double] points = vector[double](2 * width), found = vector[double](2 * width)
    cdef vector[double] reaches = vector[double](keypoints), squares = vector[double](width)
    cdef vector[Py_ssize_t] which = vector[Py_ssize_t](keypoints)
    with nogil:
        # The squared distance, per unit of area, from which each keypoint is far.
        for k in range(keypoints):
            reaches[k] = far * 8 * sigmas[k] * sigmas[k]
            farthest = max(farthest, reaches[k])
        for i in range(chosen.shape[0]):
            prediction = chosen[i]
            slot, shown = slots[prediction], offsets[prediction + 1] - offsets[prediction]
            if shown == 0:
                continue
            # In order of score, the poses lie all over the memory.
            if i + 4 < chosen.shape[0]:
                for k in range(0, keypoints, 2):
                    prefetch(&pool[slots[chosen[i + 4]], k, 0])
            if first != first_truths[prediction]:
                first = first_truths[prediction]
                targets.resize(shown)
                labelled.resize(shown)
                laid_out.resize(max(laid_out.size(), <size_t>(shown * 3 * width)), -1)
                for j in range(shown):
                    truth, own = first + j, laid_out.data() + j * 3 * width
                    count = labelled[j] = measure(truths, truth, True, &targets[j])
                    area = max(areas[truth], 0) + 1e-15
                    for k in range(keypoints):
                        own[k], own[width + k] = truths[truth, k, 0], truths[truth, k, 1]
                        # No square is as low as the negative reach of an unlabelled point.
                        x = 2 * ((truths[truth, k, 2] > 0) | (count == 0)) - 1
                        own[2 * width + k] = x * (reaches[k] * area + 1e-300)
                    if not count:
                        x, y = boxes[truth, 0], boxes[truth, 1]
                        targets[j] = Bounds(
                            x - boxes[truth, 2],
                            y - boxes[truth, 3],
                            x + boxes[truth, 2] * 2,
                            y + boxes[truth, 3] * 2,
                        )
            complete, spread = measure(pool, slot, False, &pose) == keypoints, False
            for j in range(shown):
                truth, cell, box = first + j, offsets[prediction] + j, targets[j]
                area, table[cell] = areas[truth], 0
                x = positive(box.left - pose.right) + positive(pose.left - box.right)
                y = positive(box.top - pose.bottom) + positive(pose.top - box.bottom)
                if x * x + y * y > farthest * (area + 1e-15) and (labelled[j] or complete):
                    continue
                for k in range(0 if spread else keypoints):
                    points[k], points[width + k] = pool[slot, k, 0], pool[slot, k, 1]
                # A point that was not found lies where the reference's users put it.
                for k in range(0 if spread or complete else keypoints):
                    x, y = points[k], points[width + k]
                    if isunordered(x, y):
                        x = y = 0
                    found[k], found[width + k] = x, y
                spread, own = True, laid_out.data() + j * 3 * width
                if labelled[j]:
                    near = square_shifts(points.data(), own, width, squares.data())
                else:
                    near = square_gaps(
                        points.data() if complete else found.data(), box, own, width, squares.data()
                    )
                # Even if all near keypoints were perfect, OKS would stay under the floor.
                count = labelled[j] or keypoints
                if near + (count - near) * FAR * floor < 0.999 * floor * count:
                    continue
                # Divisions and exp only where they are needed, which is picked without a branch.
                exact, count = count, 0
                if labelled[j]:
                    for k in range(keypoints):
                        which[count] = k
                        count += truths[truth, k, 2] > 0
                else:
                    for k in range(keypoints):
                        which[count] = k
                        count += squares[k] != 0
                exact -= count
                for k in range(count):
                    squares[k] = exponent(squares[which[k]], sigmas[which[k]], area)
                total = exact
                for k in range(count):
                    total += falloff(squares[k])
                table[cell] = total / (count + exact)


def fill_similarities(
    const double[:, :, :] shifts, const double[:] sigmas, const double[:] areas, double[:, ::1] out
):
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(out.shape[0]):
            for k in range(out.shape[1]):
                out[i, k] = similarity(shifts[i, k, 0], shifts[i, k, 1], sigmas[k], areas[i])


def fill_distances(
    const double[:, :, :] pool,
    const int64_t[::1] slots,
    const double[:, :, :] truths,
    const int64_t[::1] partners,
    double[:, ::1] out,
):
    cdef Py_ssize_t i, k
    cdef double x, y
    with nogil:
        for i in range(out.shape[0]):
            for k in range(out.shape[1]):
                x = pool[slots[i], k, 0] - truths[partners[i], k, 0]
                y = pool[slots[i], k, 1] - truths[partners[i], k, 1]
                out[i, k] = sqrt(x * x + y * y) if truths[partners[i], k, 2] > 0 else NAN


def fill_extents(
    const double[:, :, :] points,
    bint labelled_only,
    double[:, ::1] bounds,
    int64_t[::1] counts,
    double[::1] areas,
):
    cdef Py_ssize_t i, k
    cdef Bounds *own
    with nogil:
        for i in range(points.shape[0]):
            for k in range(0, points.shape[1] if i + 8 < points.shape[0] else 0, 2):
                prefetch(&points[i + 8, k, 0])
            own = <Bounds *>&bounds[i, 0]
            counts[i] = measure(points, i, labelled_only, own)
            areas[i] = (own.right - own.left) * (own.bottom - own.top) if counts[i] else 0
