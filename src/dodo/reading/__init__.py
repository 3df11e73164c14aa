"""Reading turns a file, a frame or a query result into a ranked table, in three steps.

1. `sources` splits the source into columns of cells, a `RawTable`.
2. `types` works out what each column's cells mean, and gives them keys that sort as they should.
3. `ranks` replaces each value by its rank in its column.

`read.py` runs the steps, and each of them takes the `ReadSettings` of `options.py`.
"""
