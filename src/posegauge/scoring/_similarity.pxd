from libc.math cimport exp


cdef inline double similarity(double dx, double dy, double sigma, double area) noexcept nogil:
    """exp(-d² / (2σ)² / (area + ε) / 2), in the reference's order of operations; 0 for NaN."""
    cdef double e = (
        (dx * dx + dy * dy) / ((2 * sigma) * (2 * sigma)) / (area + 2.220446049250313e-16) / 2
    )
    # Past 746 the result is 0 anyway, but exp takes a slow path to say so.
    return exp(-e) if e < 746 else 0.0
