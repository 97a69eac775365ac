"""Learning from a chat's commands what ended an error."""
