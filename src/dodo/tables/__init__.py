"""A table that has been read is a matrix of ranks. Everything after reading works on that matrix."""

from typing import NewType

# A column's place in the table, from 0. Searches also number columns in their own way, as `SearchColumn`.
Position = NewType("Position", int)
