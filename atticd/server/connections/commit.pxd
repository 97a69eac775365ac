cimport cython

from atticd.engine.log.writer cimport ClosedGroup, LogWriter
from atticd.server.connections.polling cimport Poller


@cython.final
cdef class Committer:
    cdef dict __dict__
    cdef readonly LogWriter log
    cdef public bint slow
    cdef public double sync_seconds
    cdef bint _busy
    cdef object _waiting, _loop
    cdef Poller _poller
    cdef Py_ssize_t _gathered, _expected
    cdef double _first_at, _last_at

    cpdef when_durable(self, callback, argument)
    @cython.locals(count=Py_ssize_t, now=double, patience=double)
    cdef bint _more_are_coming(self) except -1
    cdef _finish(self, ClosedGroup group, double seconds)
    cdef _release(self)
