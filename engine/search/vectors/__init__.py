"""Search by meaning: the model, and the vectors that it makes."""
