"""These modules hold what a search found, write it to files and load it again."""
