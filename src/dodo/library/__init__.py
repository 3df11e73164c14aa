"""The public functions. Each joins reading, a search, a runner and the reports."""
