"""Real servers and simulated parts that tests share."""
