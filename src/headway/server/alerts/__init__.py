"""Tells people when a run needs them."""
