"""The crash simulation: the real engine and commands on a simulated disk, checked against a model."""
