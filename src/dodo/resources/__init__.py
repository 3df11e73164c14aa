"""Works out how many cores and how much memory a run may use, and spills the excess to disk."""
