cdef dict _EDITS, _OTHERS

cpdef apply(db, effect)
cdef _edit(db, code, key, items)
