"""Tests claims on the rows of a table, for both the searches and the checks."""
