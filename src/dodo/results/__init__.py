"""What a search found, as records, rules and files."""
