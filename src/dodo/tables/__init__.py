"""A table that has been read is a matrix of ranks. Everything after reading works on that matrix."""
