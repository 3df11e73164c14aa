"""Columns are numbered in two ways, and this is the table's. `claims/column_classes.py` has the other."""

from typing import NewType

Position = NewType("Position", int)  # a column's place in the table, from 0
