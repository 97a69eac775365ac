"""The shared words and small tools. Any package may import these, and they import nothing else of ours."""
