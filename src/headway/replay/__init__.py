"""The front door for recorded runs: judges them as if they were live, and stores nothing."""
