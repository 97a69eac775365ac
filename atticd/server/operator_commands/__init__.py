"""Commands about the server and its connections."""
