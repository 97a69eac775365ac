cimport cython

cdef Py_ssize_t _TEXT_CHARACTERS_MIN, _PGPASS_COLONS, _EVERY_CUE

@cython.locals(cued=Py_ssize_t)
cpdef list secrets(str text)
cdef bint _may_have_uncued(str text) except -1
cdef bint _has_foreign_stem(str text) except -1
@cython.locals(bit=Py_ssize_t)
cpdef list _secrets(str text, bytes encoded, Py_ssize_t cued)
