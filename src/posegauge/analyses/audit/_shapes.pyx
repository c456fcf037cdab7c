"""The loops of shapes.py. Each pose is handled in its labelled coordinates only."""

from libc.math cimport INFINITY, fabsf, log, sqrt, sqrtf
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy
from libcpp.algorithm cimport nth_element
from libcpp.utility cimport pair
from libcpp.vector cimport vector

# The references lie in blocks of so many, over which the compiler vectorises the loops.
cdef enum:
    LANES = 16
    QUADS = 4
BLOCK = LANES

ctypedef pair[float, int] Candidate


cdef extern from "_quads.h" nogil:
    cdef cppclass Quad:
        Quad operator+(Quad)
        Quad operator-(Quad)
        Quad operator*(Quad)
    Quad quad_of(float)
    Quad quad_at(const float *)
    void store_quad(float *, Quad)


def fill_neighbours(
    const double complex[:, ::1] poses,
    const uint8_t[:, ::1] labelled,
    const double[::1] radii,
    const int64_t[:, ::1] own_references,
    const float[:, :, :, ::1] blocks,
    const float[::1] gap_counts,
    const float[::1] reference_radii,
    int references,
    bint steady_size,
    double turn_cost,
    double gap_cost,
    Py_ssize_t passed_over,
    int64_t[:, ::1] nearest,
    double[:, ::1] distances,
    double[:, ::1] factors,
):
    """Find each pose's nearest references, and the factors that lay those over it.

    ``blocks`` is (block, keypoint, 3, LANES): x, y, and 1 where labelled or else -1. Both sides are
    centred and of radius 1. ``own_references`` are those that came from the pose itself, or -1.
    """
    cdef Py_ssize_t size = poses.shape[1], total = blocks.shape[0] * LANES
    cdef Py_ssize_t wanted = passed_over + nearest.shape[1], i, k, n, block, lane, r, count
    cdef vector[Candidate] best = vector[Candidate](total + 1)
    cdef vector[float] xs = vector[float](size), ys = vector[float](size)
    cdef vector[Py_ssize_t] order = vector[Py_ssize_t](size)
    cdef vector[float] apart = vector[float](total), laid = vector[float](2 * total)
    cdef float along[LANES]
    cdef float across[LANES]
    cdef Quad four_x, four_y, sum_x, sum_y, sum_squares, sum_gaps
    cdef float squares[LANES]
    cdef float gaps[LANES]
    cdef float scales[LANES]
    cdef const float *row
    cdef float x, y, share, shrink, overlap, turn_weight = turn_cost, gap_weight = gap_cost / size
    with nogil:
        for i in range(poses.shape[0]):
            # The labelled keypoints come first, and the others from the end.
            count = 0
            for k in range(size):
                order[count if labelled[i, k] else size - 1 - (k - count)] = k
                count += labelled[i, k] != 0
            share, shrink = 1.0 / count, 1 / radii[i]
            for n in range(count):
                xs[n], ys[n] = poses[i, order[n]].real * share, poses[i, order[n]].imag * share
            for block in range(blocks.shape[0]):
                r = block * LANES
                row = &blocks[block, 0, 0, 0]
                sum_overlaps(row, order.data(), xs.data(), ys.data(), count, along, across)
                # A reference's sums over all keypoints are known, so the unlabelled are taken off.
                for lane in range(0, LANES, 4):
                    sum_x = sum_y = quad_of(0)
                    sum_squares, sum_gaps = quad_of(size), quad_at(&gap_counts[r + lane])
                    for n in range(count, size):
                        row = &blocks[block, order[n], 0, lane]
                        four_x, four_y = quad_at(row), quad_at(row + LANES)
                        sum_x, sum_y = sum_x + four_x, sum_y + four_y
                        sum_squares = sum_squares - (four_x * four_x + four_y * four_y)
                        sum_gaps = sum_gaps + quad_at(row + 2 * LANES)
                    sum_squares = sum_squares - (sum_x * sum_x + sum_y * sum_y) * quad_of(share)
                    store_quad(squares + lane, sum_squares * quad_of(share))
                    store_quad(gaps + lane, sum_gaps)
                for lane in range(LANES):
                    squares[lane] = fabsf(squares[lane]) + <float>1e-4
                if steady_size:
                    for lane in range(LANES):
                        x = reference_radii[r + lane] * shrink
                        scales[lane] = min(max(x, <float>0.02), <float>50)
                else:
                    for lane in range(LANES):
                        scales[lane] = <float>1 / sqrtf(squares[lane])
                for lane in range(LANES):
                    x, y = along[lane], across[lane]
                    overlap = sqrtf(x * x + y * y + <float>1e-18)
                    y = <float>1 / overlap
                    gaps[lane] = gaps[lane] * gap_weight + turn_weight * (<float>1 - x * y)
                    x = scales[lane] * (scales[lane] * squares[lane] - overlap - overlap)
                    gaps[lane] += <float>1 + x
                    along[lane] *= y * scales[lane]
                    across[lane] *= y * scales[lane]
                memcpy(&apart[r], gaps, sizeof(gaps))
                memcpy(&laid[r], along, sizeof(along))
                memcpy(&laid[total + r], across, sizeof(across))
            for n in range(own_references.shape[1]):
                if own_references[i, n] >= 0:
                    apart[own_references[i, n]] = INFINITY
            select_nearest(apart.data(), references, wanted, best.data())
            if passed_over:
                nth_element(best.data(), best.data() + passed_over, best.data() + wanted)
            for n in range(nearest.shape[1]):
                r = nearest[i, n] = best[passed_over + n].second
                distances[i, n] = apart[r]
                factors[i, 2 * n], factors[i, 2 * n + 1] = laid[r], laid[total + r]


cdef inline void sum_overlaps(
    const float *block,
    const Py_ssize_t *keypoints,
    const float *xs,
    const float *ys,
    Py_ssize_t count,
    float *along,
    float *across,
) noexcept nogil:
    """Give the pose's product with each reference of a block, as it is and turned by 90 degrees."""
    cdef Quad straight[QUADS]
    cdef Quad turned[QUADS]
    cdef Quad x, y, own_x, own_y
    cdef const float *row
    cdef Py_ssize_t n, j
    for j in range(QUADS):
        straight[j] = turned[j] = quad_of(0)
    for n in range(count):
        row, own_x, own_y = block + keypoints[n] * 3 * LANES, quad_of(xs[n]), quad_of(ys[n])
        for j in range(QUADS):
            x, y = quad_at(row + 4 * j), quad_at(row + LANES + 4 * j)
            straight[j] = straight[j] + (own_x * x + own_y * y)
            turned[j] = turned[j] + (own_y * x - own_x * y)
    for j in range(QUADS):
        store_quad(along + 4 * j, straight[j])
        store_quad(across + 4 * j, turned[j])


cdef void select_nearest(
    const float *distances, int count, int wanted, Candidate *best
) noexcept nogil:
    """Put the wanted number of lowest distances first, in any order.

    Counting is far faster than comparing one by one, so a limit that few more pass is sought first.
    """
    cdef float low = 0, high = INFINITY, limit = 0.25
    cdef int r, under, held = 0, attempt
    for attempt in range(20):
        under = 0
        for r in range(count):
            under += distances[r] < limit
        if under < wanted:
            low = limit
        else:
            high = limit
            if under < wanted + wanted // 4:
                break
        limit = 2 * low if high == INFINITY else (low + high) / 2
    for r in range(count):
        best[held].first, best[held].second = distances[r], r
        held += not distances[r] > high
    nth_element(best, best + wanted - 1, best + held)


def fill_fits(
    const double[:, ::1] poses,
    const uint8_t[:, ::1] labelled,
    const int64_t[:, ::1] nearest,
    const double[:, ::1] weights,
    const double[:, ::1] factors,
    const double[:, ::1] references,
    const double[:, ::1] doubts,
    const double[:, ::1] pooled,
    bint steady_size,
    double independence,
    double floor,
    double free,
    double[::1] misfits,
    double[::1] log_volumes,
    double[:, :, ::1] pulls,
    double[:, :, :, ::1] stiffness,
    double[:, :, ::1] exchanges,
):
    """Hold each pose against the mean and covariance of its neighbours.

    Complex numbers come as x, y, x, y, ... The last three outputs are zeroed, or None.
    """
    cdef Py_ssize_t most = poses.shape[1], neighbours = nearest.shape[1], i, j, k, n, a, b, size
    cdef Py_ssize_t width = (most + 3) // 4 * 4
    cdef vector[float] deviations = vector[float](neighbours * width)
    cdef vector[float] products = vector[float](width * width)
    cdef vector[Py_ssize_t] axes = vector[Py_ssize_t](most)
    cdef vector[double] rows = vector[double](neighbours * most), mean = vector[double](most)
    cdef vector[double] matrix = vector[double](most * most), inverse = vector[double](most * most)
    cdef vector[double] own = vector[double](most), residual = vector[double](most)
    cdef const double *reference
    cdef double *row
    cdef double x, y, xx, xy, yy, real, imaginary, weight, scale
    cdef bint inverted = pulls is not None
    with nogil:
        for i in range(poses.shape[0]):
            size, scale = 0, 0
            for a in range(most):
                axes[size], mean[a], own[a] = a, 0, 0
                size += labelled[i, a // 2] != 0
            for n in range(neighbours):
                row, reference = rows.data() + n * size, &references[nearest[i, n], 0]
                real, imaginary, weight = factors[i, 2 * n], factors[i, 2 * n + 1], weights[i, n]
                x = y = 0
                for a in range(0, size, 2):
                    k = axes[a]
                    row[a] = real * reference[k] - imaginary * reference[k + 1]
                    row[a + 1] = real * reference[k + 1] + imaginary * reference[k]
                    x, y = x + row[a], y + row[a + 1]
                x, y = 2 * x / size, 2 * y / size
                real = weight * (real * real + imaginary * imaginary)
                scale += real
                for a in range(0, size, 2):
                    row[a], row[a + 1] = row[a] - x, row[a + 1] - y
                    own[a] += real * doubts[nearest[i, n], axes[a] >> 1] / 2
                add_multiple(mean.data(), row, weight, size)
            for n in range(neighbours):
                row, weight = rows.data() + n * size, sqrt(weights[i, n])
                for a in range(size):
                    deviations[n * width + a] = <float>((row[a] - mean[a]) * weight)
            fill_products(products.data(), deviations.data(), neighbours, size, width)
            for a in range(size):
                # Shifting, turning and perhaps scaling the mean change no shape, and are free.
                x = mean[a ^ 1] if a & 1 else -mean[a ^ 1]
                y = 0 if steady_size else mean[a]
                for b in range(a, size):
                    xy = x * (mean[b ^ 1] if b & 1 else -mean[b ^ 1]) + y * mean[b] + (~(a ^ b) & 1)
                    matrix[a * size + b] = (
                        scale * pooled[axes[a], axes[b]] + products[a * width + b] + free * xy
                    )
            for a in range(0, size, 2):
                x = scale * (pooled[axes[a], axes[a]] + pooled[axes[a] + 1, axes[a] + 1])
                x += products[a * width + a] + products[(a + 1) * width + a + 1]
                x = own[a] + floor * scale + independence * x / 2
                matrix[a * size + a] += x
                matrix[(a + 1) * size + a + 1] += x
            for a in range(size):
                residual[a] = own[a] = poses[i, axes[a]] - mean[a]
            log_volumes[i] = factorise(matrix.data(), size)
            misfits[i] = whitened_square(matrix.data(), own.data(), size)
            if not inverted:
                continue
            invert(matrix.data(), inverse.data(), size)
            for a in range(size):
                x = 0
                for b in range(size):
                    x += matrix[max(a, b) * size + min(a, b)] * residual[b]
                pulls[i, axes[a] >> 1, a & 1] = own[a] = x
            for a in range(0, size, 2):
                k, row = axes[a] >> 1, matrix.data() + a * size
                stiffness[i, k, 0, 0], stiffness[i, k, 1, 1] = row[a], row[size + a + 1]
                stiffness[i, k, 0, 1] = stiffness[i, k, 1, 0] = row[size + a]
                for b in range(0, a, 2):
                    j = axes[b] >> 1
                    x = poses[i, 2 * k] - poses[i, 2 * j]
                    y = poses[i, 2 * k + 1] - poses[i, 2 * j + 1]
                    xx = row[a] + stiffness[i, j, 0, 0] - 2 * row[b]
                    xy = row[size + a] + stiffness[i, j, 0, 1] - row[b + 1] - row[size + b]
                    yy = row[size + a + 1] + stiffness[i, j, 1, 1] - 2 * row[size + b + 1]
                    exchanges[i, j, k] = 2 * (
                        x * (own[a] - own[b]) + y * (own[a + 1] - own[b + 1]) - x * y * xy
                    ) - (x * x * xx + y * y * yy)


cdef inline void add_multiple(
    double *target, const double *source, double factor, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(size):
        target[a] += factor * source[a]


cdef void fill_products(
    float *products, const float *rows, Py_ssize_t count, Py_ssize_t size, Py_ssize_t width
) noexcept nogil:
    """Sum the rows' outer products into the upper triangle, a tile of 4 by 4 at a time.

    Both arrays have rows of ``width``, a multiple of 4. What lies past ``size`` means nothing.
    """
    cdef Py_ssize_t a, b, n, j
    cdef Quad sums[4]
    cdef Quad four
    cdef const float *row
    for a in range(0, size, 4):
        for b in range(a, size, 4):
            for j in range(4):
                sums[j] = quad_of(0)
            for n in range(count):
                row = rows + n * width
                four = quad_at(row + b)
                for j in range(4):
                    sums[j] = sums[j] + quad_of(row[a + j]) * four
            for j in range(4):
                store_quad(products + (a + j) * width + b, sums[j])


cdef double factorise(double *matrix, Py_ssize_t size) noexcept nogil:
    """Replace the upper triangle by its Cholesky factor, and give half the log determinant."""
    cdef Py_ssize_t a, b
    cdef double *row
    cdef double pivot, log_volume = 0
    for a in range(size):
        row = matrix + a * size
        pivot = sqrt(max(row[a], 1e-300))
        log_volume += log(pivot)
        pivot = 1 / pivot
        for b in range(a, size):
            row[b] *= pivot
        for b in range(a + 1, size):
            add_multiple(matrix + b * size + b, row + b, -row[b], size - b)
    return log_volume


cdef double whitened_square(const double *factor, double *values, Py_ssize_t size) noexcept nogil:
    """Give the squared Mahalanobis length of the values, which are used up."""
    cdef Py_ssize_t a
    cdef double value, total = 0
    for a in range(size):
        value = values[a] / factor[a * size + a]
        total += value * value
        add_multiple(values + a, factor + a * size + a, -value, size - a)
    return total


cdef void invert(double *matrix, double *spare, Py_ssize_t size) noexcept nogil:
    """From a Cholesky factor in the upper triangle, put the inverse matrix into the lower one."""
    cdef Py_ssize_t a, b
    cdef double *row
    for a in range(size * size):
        spare[a] = 0
    for a in range(size):
        row = spare + a * size
        row[a] = 1
        for b in range(a + 1):
            row[b] /= matrix[a * size + a]
        for b in range(a + 1, size):
            add_multiple(spare + b * size, row, -matrix[a * size + b], a + 1)
    for a in range(size * size):
        matrix[a] = 0
    for a in range(size):
        row = spare + a * size
        for b in range(a + 1):
            add_multiple(matrix + b * size, row, row[b], b + 1)
