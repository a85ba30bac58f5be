"""`gramdec batch`: rows are read, answered, and written in their order."""
