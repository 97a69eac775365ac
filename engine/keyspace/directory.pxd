cimport cython

from atticd.engine.checksum cimport unseal
from atticd.engine.keyspace.arena cimport Arena
from atticd.engine.keyspace.slots cimport Slots

cdef Py_ssize_t _LINK_BYTES, _SHORT_BYTES_MAX


@cython.final
cdef class Directory:
    cdef readonly Arena arena
    cdef readonly Slots slots
    cdef list _objects, _unused_links
    cdef Py_ssize_t _serial

    @cython.locals(address=Py_ssize_t, held=bytes)
    cpdef get(self, bytes key)
    @cython.locals(address=Py_ssize_t)
    cpdef read(self, bytes key)
    @cython.locals(address=Py_ssize_t, held=bytes, size=Py_ssize_t)
    cpdef Py_ssize_t put(self, bytes key, value) except -2
    @cython.locals(address=Py_ssize_t, size=Py_ssize_t)
    cpdef Py_ssize_t remove(self, bytes key) except -1
    @cython.locals(address=Py_ssize_t, total=Py_ssize_t)
    cpdef Py_ssize_t sizes(self) except -1
    cdef bytes _link(self, value)
    @cython.locals(size=Py_ssize_t)
    cdef Py_ssize_t _size(self, Py_ssize_t address) except -1
    @cython.locals(size=Py_ssize_t)
    cdef Py_ssize_t _release_value(self, Py_ssize_t address) except -1
    @cython.locals(moved_from=Py_ssize_t)
    cdef _remove_entry(self, Py_ssize_t address)


@cython.locals(index=Py_ssize_t)
cdef Py_ssize_t _index(bytes link) except -1
