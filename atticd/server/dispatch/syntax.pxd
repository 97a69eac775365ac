cimport cython


@cython.final
cdef class Parser:
    cdef readonly Py_ssize_t arity
    cdef Py_ssize_t _start
    cdef list _plain
    cdef dict _options

    @cython.locals(index=Py_ssize_t, plain=list, options=dict, converters=list)
    cpdef tuple parse(self, list args)


cpdef str text(bytes argument, what)
