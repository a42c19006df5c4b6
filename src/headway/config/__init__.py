"""Settings: the one schema that checks them, and the files and variables that they come from."""
