"""Commands on spaces, facts and notes."""
