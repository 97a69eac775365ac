"""Redis's commands on keys, with one module for each type."""
