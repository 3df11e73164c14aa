"""The pieces of the notation that all kinds of rule share. Nothing here sees a table."""
