"""The searches see a matrix of ranks, and know nothing of files, threads or Ray. Start at `tasks.py`."""
