from atticd.engine.checksum cimport seal, unseal
from atticd.engine.keyspace.database cimport Database

cdef dict _EDITS, _OTHERS
cdef object _SET

cpdef apply(Database db, effect)
cdef _edit(Database db, code, key, items)
