cimport cython

cimport atticd.engine.base.raw_in_c as raw

cdef Py_ssize_t _SEAL_BYTES
cdef object _digest

cpdef bytes seal(bytes value)

@cython.locals(data=cython.p_const_char, size=Py_ssize_t, value=bytes)
cpdef bytes unseal(bytes sealed)

cpdef bytes unseal_in(bytearray buffer, Py_ssize_t at, Py_ssize_t size)
