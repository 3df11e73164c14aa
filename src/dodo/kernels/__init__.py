"""What kernels are built with: the decorators, their cache, and the bit operations that Numba lacks."""
