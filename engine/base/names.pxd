cimport cython

@cython.locals(cut=Py_ssize_t)
cpdef tuple split_key(str key)
cpdef text_hash(str text)


@cython.final
cdef class Versions:
    cdef str _origin
    cdef long long _clock

    @cython.locals(version=str)
    cpdef str next(self, str after=*)
