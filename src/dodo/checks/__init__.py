"""Questions about given rules and sort orders, answered from a ranked table."""
