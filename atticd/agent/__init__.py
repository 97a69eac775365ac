"""Memory as seen from a project's folder: its space, keys, saving, search scope and plans to forget."""
