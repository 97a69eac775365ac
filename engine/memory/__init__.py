"""Spaces, facts and notes."""
