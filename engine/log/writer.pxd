cimport cython

from atticd.engine.log.frames cimport put_record

cdef Py_ssize_t _RECORD_HEADER_BYTES
cdef int _KEYS, _PLAIN


@cython.final
cdef class ClosedGroup:
    cdef readonly object segment, offset
    cdef readonly bytearray data
    cdef readonly long long last_lsn
    cdef readonly list memory


@cython.final
cdef class LogWriter:
    cdef dict __dict__
    cdef readonly long long lsn, durable_lsn, memory_lsn, syncs
    cdef public object failure
    cdef public bint starved
    cdef bytearray _buffer
    cdef list _memory
    cdef long long _first_lsn, _offset, _room, _group_bytes_max

    cpdef reserve(self, Py_ssize_t size, Py_ssize_t records=*, bint freeing=*)
    @cython.locals(size=Py_ssize_t)
    cpdef append_effect(self, bytes payload, bint freeing=*)
    @cython.locals(size=Py_ssize_t, stored=bytes)
    cpdef append_memory(self, bytes payload, bint freeing=*)
    cpdef end_command(self)
    cpdef ClosedGroup take(self)
    cpdef write(self, ClosedGroup group)
    cpdef finish(self, ClosedGroup group)
    cdef _close_group(self)
