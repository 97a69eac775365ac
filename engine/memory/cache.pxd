cimport cython

from atticd.engine.checksum cimport seal, unseal


@cython.final
cdef class SealedCache:
    cdef readonly dict values
    cdef object _load
    cdef Py_ssize_t _bytes, _bytes_max

    cpdef bytes get(self, key)
    @cython.locals(found=list, value=bytes)
    cpdef list get_all(self, keys, Py_ssize_t bytes_max)
