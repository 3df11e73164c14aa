"""Answers questions about sort orders: a shorter ORDER BY, and good sort keys."""
