"""The server's side of search: two child processes, one for queries and one for indexing.

They are two because priority belongs to a process. An idle-priority thread that held the interpreter's lock
would make queries wait.
"""
