from libc.math cimport NAN, copysign, fabs, sqrt
from libc.stdint cimport int64_t

cdef enum:
    NONE, RIGID, ROOT, SCALE, PROCRUSTES
    # Fewer points can be laid on their reference exactly, which would flatter the estimate.
    FEWEST_TO_FIT = 3
    MOST_SWEEPS = 30


# A point p goes to matrix · (p - start) + end.
cdef struct Move:
    double matrix[3][3]
    double start[3]
    double end[3]


# Of the points that both sides have: their number, their means, and their centred products.
cdef struct Moments:
    double count
    double start[3]
    double end[3]
    double products[3][3]
    double spread


cdef inline double dot(const double* a, const double* b) noexcept nogil:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


cdef inline void cross(const double* a, const double* b, double* product) noexcept nogil:
    product[0] = a[1] * b[2] - a[2] * b[1]
    product[1] = a[2] * b[0] - a[0] * b[2]
    product[2] = a[0] * b[1] - a[1] * b[0]


cdef inline bint is_shared(const double* p, const double* g) noexcept nogil:
    cdef double product = dot(p, g)
    return product == product


cdef inline void set_scaled_identity(double matrix[3][3], double scale) noexcept nogil:
    cdef int i, j
    for i in range(3):
        for j in range(3):
            matrix[i][j] = scale if i == j else 0


cdef Moments moments_of(const double* p, const double* g, Py_ssize_t count) noexcept nogil:
    cdef Moments found
    cdef Py_ssize_t k
    cdef int i, j
    cdef double centred[3]
    found.count = found.spread = 0
    set_scaled_identity(found.products, 0)
    for i in range(3):
        found.start[i] = found.end[i] = 0
    for k in range(count):
        if is_shared(p + 3 * k, g + 3 * k):
            found.count += 1
            for i in range(3):
                found.start[i] += p[3 * k + i]
                found.end[i] += g[3 * k + i]
    if not found.count:
        return found
    for i in range(3):
        found.start[i] /= found.count
        found.end[i] /= found.count
    for k in range(count):
        if is_shared(p + 3 * k, g + 3 * k):
            for i in range(3):
                centred[i] = p[3 * k + i] - found.start[i]
            found.spread += dot(centred, centred)
            for i in range(3):
                for j in range(3):
                    found.products[i][j] += centred[i] * (g[3 * k + j] - found.end[j])
    return found


cdef inline bint make_orthogonal(double* a, double* b, double* v, double* w) noexcept nogil:
    """Turn a and b in their plane until they are orthogonal, and v and w alike."""
    cdef double aa = dot(a, a), bb = dot(b, b), ab = dot(a, b), half, tangent, cosine, sine
    cdef int i
    if ab * ab <= 1e-28 * (aa + bb) * (aa + bb):
        return False
    half = (bb - aa) / 2
    tangent = ab / (half + copysign(sqrt(half * half + ab * ab), half))
    cosine = 1 / sqrt(1 + tangent * tangent)
    sine = cosine * tangent
    for i in range(3):
        a[i], b[i] = cosine * a[i] - sine * b[i], sine * a[i] + cosine * b[i]
        v[i], w[i] = cosine * v[i] - sine * w[i], sine * v[i] + cosine * w[i]
    return True


cdef double best_rotation(double u[3][3], double rotation[3][3]) noexcept nogil:
    """Fill in the rotation that fits these products, and give the sum of turned · reference.

    This is a singular value decomposition by one-sided Jacobi turns, which overwrite ``u``. The
    weakest axis is the cross product of the other two on both sides, so nothing is reflected.
    """
    cdef double v[3][3]
    cdef double squares[3]
    cdef double spare[3]
    cdef double total, length, along
    cdef int i, j, first = 0, second, third
    set_scaled_identity(v, 1)
    for i in range(MOST_SWEEPS):
        if not (
            make_orthogonal(u[0], u[1], v[0], v[1])
            | make_orthogonal(u[0], u[2], v[0], v[2])
            | make_orthogonal(u[1], u[2], v[1], v[2])
        ):
            break
    for i in range(3):
        squares[i] = dot(u[i], u[i])
        if squares[i] > squares[first]:
            first = i
    second, third = (first + 1) % 3, (first + 2) % 3
    if squares[third] > squares[second]:
        second, third = third, second
    if squares[first] == 0:
        set_scaled_identity(rotation, 1)
        return 0
    length = sqrt(squares[first])
    total = length + sqrt(squares[second])
    for i in range(3):
        u[first][i] /= length
    if squares[second] <= 1e-24 * squares[first]:
        # Points on a line fit alike however they are turned about it.
        for i in range(3):
            u[second][i] = i == (fabs(u[first][0]) > 0.5)
    along = dot(u[first], u[second])
    for i in range(3):
        u[second][i] -= along * u[first][i]
    length = sqrt(dot(u[second], u[second]))
    for i in range(3):
        u[second][i] /= length
    cross(u[first], u[second], spare)
    cross(v[first], v[second], squares)
    total += dot(spare, u[third]) * dot(squares, v[third])
    for i in range(3):
        for j in range(3):
            rotation[i][j] = (
                u[first][i] * v[first][j] + u[second][i] * v[second][j] + spare[i] * squares[j]
            )
    return total


cdef Move procrustes(const double* p, const double* g, Py_ssize_t count) noexcept nogil:
    cdef Moments found = moments_of(p, g, count)
    cdef Move move
    cdef double scale = best_rotation(found.products, move.matrix)
    cdef int i, j
    scale = scale / found.spread if found.spread else 1
    for i in range(3):
        move.start[i] = found.start[i] if found.count >= FEWEST_TO_FIT else NAN
        move.end[i] = found.end[i]
        for j in range(3):
            move.matrix[i][j] *= scale
    return move


cdef void rescale(Move* move, const double* p, const double* g, Py_ssize_t count) noexcept nogil:
    """Multiply a move by the factor that fits best."""
    cdef double along = 0, square = 0
    cdef double centred[3]
    cdef Py_ssize_t k
    cdef int i, j
    for k in range(count):
        if is_shared(p + 3 * k, g + 3 * k):
            for i in range(3):
                centred[i] = p[3 * k + i] - move.start[i]
            square += dot(centred, centred)
            for i in range(3):
                along += dot(move.matrix[i], centred) * (g[3 * k + i] - move.end[i])
    if square > 0:
        for i in range(3):
            for j in range(3):
                move.matrix[i][j] *= along / square


cdef inline void measure(
    Move move, const double* p, const double* g, Py_ssize_t count, double cap,
    double* totals, double* shifts,
) noexcept nogil:
    """Total the number of distances, their sum and their capped sum; keep the shifts if asked."""
    cdef double centred[3]
    cdef double shift[3]
    cdef double distance, number = 0, total = 0, capped = 0
    cdef Py_ssize_t k
    cdef int i
    for k in range(count):
        for i in range(3):
            centred[i] = p[3 * k + i] - move.start[i]
        for i in range(3):
            shift[i] = dot(move.matrix[i], centred) - (g[3 * k + i] - move.end[i])
        distance = sqrt(dot(shift, shift))
        if distance == distance:
            number += 1
            total += distance
            capped += distance if distance < cap else cap
        if shifts:
            for i in range(3):
                shifts[3 * k + i] = shift[i] if distance == distance else NAN
    totals[0], totals[1], totals[2] = number, total, capped


cdef inline void summarize(
    const double* shifts, Py_ssize_t count, double* errors, double* axis_sums
) noexcept nogil:
    """Fill in each shift's length, and add its axes, their sizes and squares to (3, K, 3) sums."""
    cdef Py_ssize_t k, at
    for k in range(count):
        errors[k] = sqrt(dot(shifts + 3 * k, shifts + 3 * k))
        if errors[k] == errors[k]:
            for at in range(3 * k, 3 * k + 3):
                axis_sums[at] += shifts[at]
                axis_sums[3 * count + at] += fabs(shifts[at])
                axis_sums[6 * count + at] += shifts[at] * shifts[at]


def fill_summary(const double[:, :, ::1] shifts, double[:, ::1] errors, double[:, :, ::1] sums):
    cdef Py_ssize_t frame
    with nogil:
        for frame in range(shifts.shape[0]):
            summarize(&shifts[frame, 0, 0], shifts.shape[1], &errors[frame, 0], &sums[0, 0, 0])


def fill_moments(
    const double[:, :, ::1] estimate, const double[:, :, ::1] reference, double[:, :, ::1] sums
):
    """For each frame, sum (reference, 1) times (estimate, 1) over the points that both have."""
    cdef Py_ssize_t frame
    cdef Moments found
    cdef int i, j
    with nogil:
        for frame in range(estimate.shape[0]):
            found = moments_of(&estimate[frame, 0, 0], &reference[frame, 0, 0], estimate.shape[1])
            sums[frame, 3, 3] = found.count
            for i in range(3):
                sums[frame, i, 3] = found.count * found.end[i]
                sums[frame, 3, i] = found.count * found.start[i]
                for j in range(3):
                    sums[frame, i, j] = (
                        found.products[j][i] + found.count * found.end[i] * found.start[j]
                    )


def fill_aligned(
    const double[:, :, ::1] estimate,
    const double[:, :, ::1] reference,
    const int64_t[::1] recordings,
    const double[:, :, ::1] rotations,
    const double[:, ::1] moves,
    const double[:, :, ::1] root_rotations,
    const int64_t[::1] root,
    double cap,
    int chosen,
    double[:, :, ::1] totals,
    double[:, :, ::1] shifts,
):
    """Measure each frame under the five alignments, and keep the shifts under the chosen one."""
    cdef Py_ssize_t frame, own, k, count = estimate.shape[1]
    cdef const double* p
    cdef const double* g
    cdef Move move
    cdef int kind, i, j
    with nogil:
        for frame in range(estimate.shape[0]):
            p, g, own = &estimate[frame, 0, 0], &reference[frame, 0, 0], recordings[frame]
            for kind in range(5):
                if kind == NONE:
                    set_scaled_identity(move.matrix, 1)
                    for i in range(3):
                        move.start[i] = move.end[i] = 0
                elif kind == RIGID:
                    for i in range(3):
                        move.end[i] = moves[own, i]
                        for j in range(3):
                            move.matrix[i][j] = rotations[own, i, j]
                elif kind == ROOT:
                    for i in range(3):
                        move.start[i] = move.end[i] = 0 if root.shape[0] else NAN
                        for k in range(root.shape[0]):
                            move.start[i] += p[3 * root[k] + i] / root.shape[0]
                            move.end[i] += g[3 * root[k] + i] / root.shape[0]
                        for j in range(3):
                            move.matrix[i][j] = root_rotations[own, i, j]
                elif kind == SCALE:
                    rescale(&move, p, g, count)
                else:
                    move = procrustes(p, g, count)
                measure(
                    move, p, g, count, cap, &totals[frame, kind, 0],
                    &shifts[frame, 0, 0] if kind == chosen else NULL,
                )
