"""What every Numba kernel is built with: one decorator, and the machine operations that Numba lacks."""
