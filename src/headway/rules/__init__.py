"""The rules, and the detector that runs them. No clock, disk or network: only events."""
