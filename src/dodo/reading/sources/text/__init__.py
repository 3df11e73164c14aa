"""Rows of text: how they are split into cells, and where the table starts and ends."""
