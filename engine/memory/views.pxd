cimport cython

@cython.locals(shown=dict, extras=tuple)
cpdef dict view(record, space_name)
