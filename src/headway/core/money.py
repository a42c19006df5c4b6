"""Money is kept in integer micro-dollars, so that sums are exact."""

from headway.core.errors import InputError

MICRO = 1_000_000
MAX_USD = 1_000_000_000


def micro_dollars(usd: object, name: str) -> int:
    """Convert an amount that a user gave under `name`, or say what is wrong with it."""
    try:
        amount = float("nan") if isinstance(usd, bool | str) else float(usd)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        amount = float("nan")
    if not 0 <= amount <= MAX_USD:
        raise InputError(f"{name} must be a number of dollars from 0 to {MAX_USD:,}, not {usd!r}")
    return round(amount * MICRO)


def dollars(amount: int) -> str:
    """Cents for ordinary amounts; more digits for small ones, which must not read as nothing."""
    if amount == 0 or amount >= MICRO // 100:
        return f"${amount / MICRO:,.2f}"
    return f"${amount / MICRO:.{4 if amount >= 100 else 6}f}"
