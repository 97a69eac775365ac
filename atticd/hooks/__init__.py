"""The commands that coding apps run at events of a chat."""
