"""The searches. They see a matrix of ranks, and know nothing of files, threads or Ray."""
