"""The first step of reading splits a file, frame or query result into columns of cells."""
