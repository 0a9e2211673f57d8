"""Label a table as a stream, in flat memory, so that an interrupted job can carry on."""
