"""A source is written as one Parquet file in any order of its rows, with nothing else changed."""
