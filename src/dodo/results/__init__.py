"""Holds what a search found, writes it to files and loads it again."""
