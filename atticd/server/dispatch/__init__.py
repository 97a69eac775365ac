"""From a request to its handler: the command table, and one client's session."""
