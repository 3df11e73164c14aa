"""Rules, names and conditions are written in SQL here. Nothing here connects to a database."""
