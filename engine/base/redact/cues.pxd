cimport cython

ctypedef const unsigned char* table

cdef size_t _LONG_WORD


@cython.final
cdef class Cues:
    cdef bytes _next, _found, _in_word
    cdef size_t _long_word_characters

    @cython.locals(
        data=table, following=table, ends=table, in_word=table,
        state=size_t, found=size_t, run=size_t, longest=size_t, index=Py_ssize_t,
    )
    cpdef size_t found_in(self, bytes text) except? 255
