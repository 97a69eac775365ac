cimport cython

ctypedef const unsigned char* raw_bytes

cdef unsigned char _STAR, _DOLLAR, _MINUS, _ZERO, _NINE, _CR, _LF
cdef Py_ssize_t _LENGTH_DIGITS_MAX, _ARGUMENT_OVERHEAD_BYTES


@cython.final
cdef class RequestParser:
    cdef public Py_ssize_t arguments_max, value_bytes_max, request_bytes_max, inline_bytes_max
    cdef bytes _data
    cdef bytearray _backlog
    cdef list _arguments, _ahead
    cdef Py_ssize_t _position, _wanted, _missing, _request_bytes, _line_end, _ahead_bytes

    cpdef feed(self, bytes data)
    cpdef Py_ssize_t held_bytes(self) except -1
    cpdef bint can_look_ahead(self) except -1
    @cython.locals(found=list, request=list, start=Py_ssize_t)
    cpdef list look_ahead(self, Py_ssize_t count)
    @cython.locals(left=Py_ssize_t, request=list)
    cpdef list next(self)
    @cython.locals(
        data=raw_bytes, arguments=list, position=Py_ssize_t, size=Py_ssize_t, count=Py_ssize_t,
        length=Py_ssize_t, start=Py_ssize_t, end=Py_ssize_t,
    )
    cdef list _parse(self)
    @cython.locals(position=Py_ssize_t, first=Py_ssize_t, value=Py_ssize_t)
    cdef Py_ssize_t _length(self, raw_bytes data, Py_ssize_t size, Py_ssize_t start, str what) except? -1
