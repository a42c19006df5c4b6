"""Two scripted agents, a real bug and real tests."""
