"""These modules read CSV and other text in which a character separates the cells."""
