# Its handlers are decorated, so they take these types from their annotations.

from atticd.engine.keyspace.database cimport Database
from atticd.server.dispatch.session cimport Session
