cimport cython

cimport atticd.engine.base.raw_in_c as raw
from atticd.engine.checksum cimport unseal_in

cdef Py_ssize_t _OFFSET_BITS, _PAGE_BYTES, _OFFSET_MASK, _SHARING_BYTES_MAX, _HEADER_BYTES, _PREFETCH_BYTES

@cython.locals(step=Py_ssize_t)
cdef Py_ssize_t _cell_bytes(Py_ssize_t size) noexcept


@cython.final
cdef class Shelf:
    cdef Py_ssize_t cell_bytes, page_bytes, cells_per_page, count
    cdef list page_numbers

    @cython.locals(number=Py_ssize_t)
    cdef Py_ssize_t address(self, Py_ssize_t index) except -1


@cython.final
cdef class Arena:
    cdef readonly Py_ssize_t count
    cdef readonly list _pages
    cdef list _unused_numbers
    cdef bytearray _spare
    cdef dict _shelves

    @cython.locals(page=bytearray, at=Py_ssize_t)
    cdef bint has_key(self, Py_ssize_t address, bytes key) except -1
    @cython.locals(page=bytearray, at=Py_ssize_t)
    cdef bytes key(self, Py_ssize_t address)
    cdef inline Py_ssize_t value_bytes(self, Py_ssize_t address) except -1
    cdef Py_ssize_t serial(self, Py_ssize_t address) except -1
    @cython.locals(page=bytearray, at=Py_ssize_t)
    cdef bytes value(self, Py_ssize_t address)
    @cython.locals(page=bytearray, at=Py_ssize_t)
    cdef bytes unsealed(self, Py_ssize_t address)
    cdef prefetch(self, Py_ssize_t address)

    @cython.locals(shelf=Shelf, address=Py_ssize_t, page=bytearray, at=Py_ssize_t)
    cdef Py_ssize_t add(self, bytes key, bytes value, Py_ssize_t serial) except -1
    @cython.locals(page=bytearray, at=Py_ssize_t, start=Py_ssize_t, old_bytes=Py_ssize_t)
    cdef bint overwrite(self, Py_ssize_t address, bytes value) except -1
    @cython.locals(shelf=Shelf, last=Py_ssize_t, page=bytearray, at=Py_ssize_t)
    cdef Py_ssize_t remove(self, Py_ssize_t address) except -1

    @cython.locals(found=list, shelf=Shelf, index=Py_ssize_t)
    cdef list addresses(self)
    @cython.locals(shelf=Shelf, index=Py_ssize_t)
    cdef Py_ssize_t pick(self) except -1
