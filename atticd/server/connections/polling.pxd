cimport cython


@cython.final
cdef class Poller:
    cdef readonly bint enabled, polling
    cdef bint _back_to_back
    cdef double _seconds, _active_at
    cdef object _call_soon

    @cython.locals(now=double)
    cpdef double heard(self) except -1
    cpdef answered(self)
    cdef _stay_awake(self, double now)
