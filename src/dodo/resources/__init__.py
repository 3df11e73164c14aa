"""These modules say how many cores and how much memory a run may use, and spill the excess to disk."""
