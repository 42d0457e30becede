"""Finding files, and unpacking them into sheets of cells."""
