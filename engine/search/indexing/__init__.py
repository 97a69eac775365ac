"""Keeping the word index and the vectors in step with the log."""
