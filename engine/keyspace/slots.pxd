cimport cython

cimport atticd.engine.base.raw_in_c as raw
from atticd.engine.keyspace.arena cimport Arena

ctypedef Py_ssize_t word

cdef word _CODE_BITS, _EXTRA_BITS, _MARK_BITS, _ADDRESS_BITS, _CODES, _MARK_MASK, _ADDRESS_MASK
cdef word _SLOT_BYTES, _SPLIT_ABOVE, _MERGE_BELOW

@cython.locals(hashed=word)
cdef inline word _code(bytes key) except -1
cdef inline word _home(word mark) noexcept


@cython.final
cdef class Block:
    cdef word depth, count
    cdef bytearray slots

    cdef inline word mark(self, word code) noexcept
    @cython.locals(mark=word, at=word)
    cdef add(self, word code, word address)
    @cython.locals(at=word, slot=word)
    cdef word place_of(self, word code, word address) except -1
    @cython.locals(at=word, slot=word)
    cdef remove(self, word gap)


@cython.final
cdef class Slots:
    cdef Arena _arena
    cdef word _depth
    cdef readonly list _blocks

    @cython.locals(code=word, block=Block, mark=word, at=word, slot=word)
    cdef word find(self, bytes key) except -1
    @cython.locals(code=word, block=Block)
    cdef add(self, bytes key, word address)
    @cython.locals(code=word, block=Block)
    cdef move(self, bytes key, word address, word new_address)
    @cython.locals(code=word, block=Block, twin=Block, merged=Block)
    cdef remove(self, bytes key, word address)
    @cython.locals(key=bytes, code=word, block=Block, mark=word, at=word, slot=word)
    cdef prefetch(self, list keys)
    @cython.locals(block=Block, at=word, slot=word, key=bytes)
    cdef word _gather(self, word start, word count, list found) except -1
    cdef inline Block _block(self, word code)
    cdef _split(self, word code, Block block)
    @cython.locals(places=word, first=word)
    cdef Block _install(self, word code, word depth)
    @cython.locals(at=word, slot=word, code=word)
    cdef _refile(self, Block replaced)
