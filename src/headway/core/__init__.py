"""The vocabulary that every other part shares: events, findings, decisions and policy."""
