"""Notes that are alike: related notes, and plans for tidying."""
