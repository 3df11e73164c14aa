"""Checks the rules that a user gives, and find the rows that violate them."""
