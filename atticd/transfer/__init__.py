"""Import, capture and export. `importer` tells what a file is, and each kind has a module of its own."""
