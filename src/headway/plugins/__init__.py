"""Rules from outside the package."""
