"""Read-only connections to databases."""
