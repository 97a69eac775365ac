"""Reading a query as its writer meant it: times, open work, pastes and paths. `answer.py` starts it."""
