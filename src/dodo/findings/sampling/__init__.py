"""Draws the sample on which the rules of a long table are proposed."""
