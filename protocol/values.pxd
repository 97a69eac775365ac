cimport cython


@cython.final
cdef class Encoded:
    cdef readonly bytes resp2, resp3
