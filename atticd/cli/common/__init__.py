"""What the verbs share: options, input and output."""
