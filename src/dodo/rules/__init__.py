"""A rule is a value here, with its notation and the files that hold rules. Nothing here sees a table."""
