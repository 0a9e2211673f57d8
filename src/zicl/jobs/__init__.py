"""Label a table as a stream, so that memory does not grow with the file."""
