"""The last step of reading replaces each value by its rank in its column."""
