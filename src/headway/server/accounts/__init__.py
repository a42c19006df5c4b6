"""People, workspaces and their keys."""
