cimport cython

from atticd.engine.checksum cimport seal, unseal


@cython.final
cdef class Database:
    cdef dict __dict__
    cdef readonly object keyspace, index
    cdef public dict values, expiries, watchers
    cdef public object cached_positions

    cpdef get(self, bytes key)
    cpdef set(self, bytes key, bytes value)
    @cython.locals(values=dict, total=Py_ssize_t, offset=Py_ssize_t, raw=cython.p_const_char)
    cpdef warm(self, list keys)
    cpdef find(self, key)
    @cython.locals(growth=Py_ssize_t)
    cpdef put(self, bytes key, value, expiry)
