cimport cython

cdef Py_ssize_t _SEAL_BYTES

cpdef bytes seal(bytes value)

@cython.locals(raw=cython.p_const_char, size=Py_ssize_t, value=bytes)
cpdef bytes unseal(bytes sealed)
