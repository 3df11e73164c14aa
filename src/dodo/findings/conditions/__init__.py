"""The conditions that `suggest` lists: formulas, the laws of a series, and rules about nulls and signs."""
