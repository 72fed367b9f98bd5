"""Statistics of columns, and maps of rows that make new features."""
