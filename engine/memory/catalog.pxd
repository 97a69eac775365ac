cimport cython


@cython.final
cdef class Catalog:
    cdef dict __dict__
    cdef public object lsn, on_change, id_starts, keys
    cdef public str highest_version
    cdef public dict spaces, spaces_by_name, timelines, notes

    cpdef apply(self, lsn, record)
    cpdef fact(self, key)
    cdef _apply_note(self, lsn, note)
    cdef _add_note(self, entry)
    cdef _apply_fact(self, lsn, fact)
