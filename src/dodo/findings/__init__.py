"""Chooses the few rules that are worth reading. Reports only put them into words."""
