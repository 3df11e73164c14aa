"""Results put so that a person can read them."""
