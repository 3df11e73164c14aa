"""Kernels are built with these: the decorators, their cache, and the bit operations that Numba lacks."""
