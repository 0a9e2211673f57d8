"""What each command does: a module with a function `run`."""
