"""The Redis keyspace, held in RAM and rebuilt from the log."""
