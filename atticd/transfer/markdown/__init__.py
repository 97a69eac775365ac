"""Memory as a folder of Markdown pages."""
