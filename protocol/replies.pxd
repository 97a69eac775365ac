cimport cython

from atticd.protocol.values cimport Encoded

cdef Py_ssize_t _SMALL
cdef tuple _BULK_HEADERS, _INTEGERS


@cython.final
cdef class ReplyWriter:
    cdef public bint resp3
    cdef public Py_ssize_t bytes_max
    cdef list _parts
    cdef Py_ssize_t _size

    cpdef Py_ssize_t size(self) noexcept
    @cython.locals(parts=list)
    cpdef bytes take(self)
    @cython.locals(count=Py_ssize_t, size=Py_ssize_t)
    cpdef write(self, reply)
    @cython.locals(encoded=Encoded)
    cdef _write(self, reply)
    cdef _all(self, bytes marker, count, items)
    @cython.locals(size=Py_ssize_t)
    cdef _bulk(self, bytes data)
    cdef _raw(self, bytes data)
