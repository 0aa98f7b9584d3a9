"""A reader for each file format. `opening` picks the reader, and each returns a `Table`."""
