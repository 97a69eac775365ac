cimport cython
from libc.stdint cimport uint64_t

cimport atticd.engine.base.raw_in_c as raw

cdef Py_ssize_t _RECORD_HEADER_BYTES
cdef object _digest

cpdef record_checksum(uint64_t lsn, uint64_t kind, uint64_t codec, bytes payload)
@cython.locals(checksum=uint64_t, at=Py_ssize_t)
cpdef put_record(bytearray buffer, uint64_t lsn, int kind, int codec, bytes payload)

@cython.locals(last=Py_ssize_t)
cpdef Py_ssize_t seek_record(bytes pack, Py_ssize_t start, uint64_t lsn) except -1
@cython.locals(pointer=cython.p_const_uchar, number=uint64_t, index=Py_ssize_t)
cdef uint64_t _number_at(bytes data, Py_ssize_t at, Py_ssize_t size) noexcept

@cython.locals(records=list, pointer=cython.p_const_char, body=Py_ssize_t, size=Py_ssize_t)
cpdef list split_records(bytes data, Py_ssize_t start, Py_ssize_t end)

@cython.locals(payloads=list, records=bytearray, at=Py_ssize_t, body=Py_ssize_t)
cpdef list plain_effects(bytes data, Py_ssize_t start, Py_ssize_t end)
