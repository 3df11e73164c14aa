"""The second step of reading works out what a column's cells mean, so that they sort as they should."""
