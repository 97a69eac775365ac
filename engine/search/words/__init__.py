"""Search by words: terms, the index, and the passage that matched."""
