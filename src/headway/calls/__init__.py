"""The one reader of a tool call, and the one reader of its result. Every front door uses these."""
