cimport cython

from atticd.engine.log.writer cimport ClosedGroup, LogWriter


@cython.final
cdef class Committer:
    cdef dict __dict__
    cdef readonly LogWriter log
    cdef public bint slow
    cdef public double sync_seconds
    cdef bint _busy
    cdef object _waiting

    cpdef when_durable(self, callback, argument)
    cdef _finish(self, ClosedGroup group, double seconds)
    cdef _release(self)
