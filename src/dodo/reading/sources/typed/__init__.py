"""Frames and query results, whose columns have types already."""
