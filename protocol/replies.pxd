cimport cython

cimport atticd.engine.base.raw_in_c as raw
from atticd.protocol.values cimport Encoded

cdef Py_ssize_t _BUFFER_BYTES_MAX
cdef unsigned char _BULK, _INTEGER, _ARRAY, _MAP, _SET, _ZERO, _CR, _LF
cdef object _PLAIN_INTEGERS


@cython.final
cdef class ReplyWriter:
    cdef public bint resp3
    cdef public Py_ssize_t bytes_max
    cdef list _parts
    cdef bytearray _buffer
    cdef Py_ssize_t _parts_bytes, _used

    cpdef Py_ssize_t size(self) noexcept
    cpdef bytes take(self)
    @cython.locals(size=Py_ssize_t)
    cpdef write(self, reply)
    @cython.locals(encoded=Encoded)
    cdef _write(self, reply)
    cdef _all(self, unsigned char marker, size_t count, items)
    cdef _flat(self, unsigned char marker, size_t count, pairs)
    cdef _bulk(self, bytes data)
    @cython.locals(digits=Py_ssize_t, rest=size_t, at=Py_ssize_t)
    cdef inline _header(self, unsigned char marker, size_t number)
    cdef inline _end_line(self, Py_ssize_t at)
    @cython.locals(at=Py_ssize_t)
    cdef inline _raw(self, bytes data)
    cdef inline Py_ssize_t _claim(self, Py_ssize_t size) except -1
    cdef _make_room(self, Py_ssize_t size)
    cdef _set_aside(self, bytes data)
