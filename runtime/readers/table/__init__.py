"""The parser for delimited text, and the reader for any table whose headings name its sensors."""

from runtime.readers.table.parser import Table, has_columns

__all__ = ["Table", "has_columns"]
