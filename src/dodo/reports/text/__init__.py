"""These reports are for a terminal."""
