"""The measure that tells a rule from chance."""
