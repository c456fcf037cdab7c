from libc.math cimport exp


cdef inline double exponent(double square, double sigma, double area) noexcept nogil:
    """d² / (2σ)² / (area + ε) / 2, in the reference's order of operations."""
    return square / ((2 * sigma) * (2 * sigma)) / (area + 2.220446049250313e-16) / 2


cdef inline double falloff(double e) noexcept nogil:
    """exp(-e), and 0 for NaN. Past 746 that is 0 too, but exp takes a slow path to say so."""
    return exp(-e) if e < 746 else 0.0


cdef inline double similarity(double dx, double dy, double sigma, double area) noexcept nogil:
    return falloff(exponent(dx * dx + dy * dy, sigma, area))
