"""A tiny project with a bug, for gemini_agent.py to fix."""


def total(prices: list[int], discount_percent: int = 0) -> int:
    """The cents to pay, after the discount, rounded down."""
    return sum(prices) - discount_percent
