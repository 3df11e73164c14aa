"""The first step of reading splits a file, frame or query result into columns of cells.

A reader is a function that takes its source and the `ReadSettings`, and returns a `RawTable`. To add one:

1. Write it in a module here. If the source has types, hand an Arrow table to `frames.read_arrow`, or one
   column at a time to `frames.typed_table`. If it has rows of text, use `header.RawTableBuilder`. These name,
   choose and limit the columns. Import an optional package through `errors.require_extra`.
2. Register it. A file format goes into `dispatch._PATH_READERS` or `dispatch._STREAM_READERS`, and a database
   into `database._READERS`, `URL_FORMS` and, if it is a file, `database_files`. Anything else is a branch of
   `dispatch.read_source`, where `concatenation.concatenate` makes one table of many files.
3. List it in `read_table`'s docstring and in docs/reading.md.
"""
