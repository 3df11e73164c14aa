"""The first step of reading splits a file, frame or query result into columns of cells.

Each source has a reader that returns a `RawTable`, and `dispatch.py` chooses the reader. CONTRIBUTING.md says
how to add one.
"""
