cimport cython

cdef Py_ssize_t _WINDOW_CHARACTERS, _LEAD_CHARACTERS, _PLACES_PER_TERM_MAX

@cython.locals(
    places=list, held=list, shares=list, count=Py_ssize_t, place=Py_ssize_t, first=Py_ssize_t, best=Py_ssize_t,
    end=Py_ssize_t, term=Py_ssize_t, limit=Py_ssize_t, weight=double, best_weight=double,
)
cpdef by_words(str text, weights)

@cython.locals(
    lowered=str, term=str, stem=str, places=list, number=Py_ssize_t, count=Py_ssize_t, at=Py_ssize_t,
    found=Py_ssize_t,
)
cdef list _likely_places(str text, list terms)
