"""Handing a chat what matters at each of its moments, once."""
