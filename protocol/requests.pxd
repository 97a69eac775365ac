cimport cython

ctypedef const unsigned char* raw_bytes

cdef unsigned char _STAR, _DOLLAR, _MINUS, _ZERO, _NINE, _CR, _LF
cdef Py_ssize_t _LENGTH_DIGITS_MAX, _ARGUMENT_OVERHEAD_BYTES, _NAME_BYTES_MAX, _OUTLINED_KEY_BYTES_MAX
cdef unsigned char _LOWER_CASE_BIT


@cython.final
cdef class Outline:
    cdef readonly Py_ssize_t count, name, last_start, end
    cdef readonly bytes key


@cython.final
cdef class RequestParser:
    cdef public Py_ssize_t arguments_max, value_bytes_max, request_bytes_max, inline_bytes_max
    cdef bytes _data
    cdef bytearray _backlog
    cdef list _arguments, _outlines
    cdef Py_ssize_t _position, _wanted, _missing, _request_bytes, _line_end, _next_outline, _outline_count

    cpdef feed(self, bytes data)
    cpdef Py_ssize_t held_bytes(self) except -1
    @cython.locals(keys=list, outline=Outline, position=Py_ssize_t)
    cpdef list look_ahead(self, Py_ssize_t count)
    cpdef Outline outline(self)
    @cython.locals(outline=Outline, data=raw_bytes)
    cpdef bytes last_word(self)
    cpdef skip(self)
    cdef inline Outline _current_outline(self)
    @cython.locals(left=Py_ssize_t, request=list)
    cpdef list next(self)
    @cython.locals(
        data=raw_bytes, arguments=list, position=Py_ssize_t, size=Py_ssize_t, count=Py_ssize_t,
        end=Py_ssize_t,
    )
    cdef list _parse(self)
    @cython.locals(
        data=raw_bytes, size=Py_ssize_t, request_bytes=Py_ssize_t, index=Py_ssize_t, start=Py_ssize_t,
        end=Py_ssize_t, at=Py_ssize_t,
    )
    cdef bint _fill(self, Outline outline, Py_ssize_t position) except -1
    @cython.locals(count=Py_ssize_t)
    cdef inline Py_ssize_t _count(self, raw_bytes data, Py_ssize_t size, Py_ssize_t position) except? -1
    @cython.locals(length=Py_ssize_t, end=Py_ssize_t)
    cdef inline Py_ssize_t _word(
        self, raw_bytes data, Py_ssize_t size, Py_ssize_t position, Py_ssize_t request_bytes
    ) except -1
    @cython.locals(position=Py_ssize_t, first=Py_ssize_t, value=Py_ssize_t)
    cdef inline Py_ssize_t _length(self, raw_bytes data, Py_ssize_t size, Py_ssize_t start, str what) except? -1
