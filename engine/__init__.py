"""The store: log, recovery, keyspace, facts, notes and search. No sockets and no RESP."""
