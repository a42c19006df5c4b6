"""Puts runs and findings into words and pictures, for the terminal and for the HTML report."""
