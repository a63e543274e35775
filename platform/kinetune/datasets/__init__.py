"""Folder conventions, splits, the generated demo set and the Parquet store."""
