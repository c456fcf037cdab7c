from libc.stdint cimport uint64_t
from libc.string cimport memcpy


def are_plain(const double[:, :, :] points):
    """Whether each point is three zeros, or finite with the flag 1 or 2.

    Most files are so throughout, and one pass then spares them several checks.
    """
    cdef Py_ssize_t row, k
    cdef uint64_t x, y, flag, top = 1ULL << 63, exponent = 0x7FFULL << 52, unit = 1ULL << 52
    cdef uint64_t one = 0x3FFULL << 52, two = 0x400ULL << 52, odd = 0, overflows = 0
    with nogil:
        # By their bits, as a branch on each flag would be mispredicted.
        for row in range(points.shape[0]):
            for k in range(points.shape[1]):
                memcpy(&x, &points[row, k, 0], 8)
                memcpy(&y, &points[row, k, 1], 8)
                memcpy(&flag, &points[row, k, 2], 8)
                odd |= (flag != one) & (flag != two) & ((x | y | flag) != 0)
                overflows |= ((x & exponent) + unit) | ((y & exponent) + unit)
    return not (odd or overflows & top)
