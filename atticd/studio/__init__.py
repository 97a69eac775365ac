"""The studio: read-only web pages on the typed client."""
