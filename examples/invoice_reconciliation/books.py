"""The invoices, the ledger, the tools that work on them, and the checks that say whether they agree."""

import operator
import re
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

CENT = Decimal("0.01")
OPERATIONS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}


class Invoice(NamedTuple):
    quantity: int
    unit_price: Decimal

    @property
    def total(self) -> Decimal:
        return (self.quantity * self.unit_price).quantize(CENT, ROUND_HALF_UP)


class Entry(NamedTuple):
    invoice: str
    amount: Decimal | None


@dataclass
class Books:
    invoices: dict[str, Invoice]
    ledger: dict[str, Entry]
    approved: dict[str, Decimal] = field(default_factory=dict)  # by invoice, where a purchase order fixes the amount

    def edit_ledger(self, entry: str, amount: str | None) -> str:
        """Set an entry's amount. No amount deletes the entry, if its invoice has another."""
        if entry not in self.ledger:
            raise ValueError(f"the ledger has no entry {entry!r}")
        if amount is not None:
            self.ledger[entry] = self.ledger[entry]._replace(amount=number(amount))
            return f"{entry} is now {amount}"
        if len(self.amounts(self.ledger[entry].invoice)) == 1:
            raise ValueError(f"{entry} is its invoice's only entry")
        del self.ledger[entry]
        return f"{entry} is deleted"

    def amounts(self, invoice: str) -> list[Decimal | None]:
        return [entry.amount for entry in self.ledger.values() if entry.invoice == invoice]

    def checks(self) -> dict[str, bool]:
        """Whether each check passes, by its name."""
        passes = {}
        for name, invoice in self.invoices.items():
            amounts = self.amounts(name)
            passes[f"{name}::booked_once"] = len(amounts) == 1
            passes[f"{name}::equals_invoice"] = set(amounts) == {invoice.total}
            if name in self.approved:
                passes[f"{name}::equals_approved"] = set(amounts) == {self.approved[name]}
        return passes

    def failing(self) -> list[str]:
        return [name for name, passes in self.checks().items() if not passes]


def calculator(operation: str, a: str, b: str) -> str:
    """The result, rounded half up to cents."""
    if operation not in OPERATIONS:
        raise ValueError(f"operation must be one of {', '.join(OPERATIONS)}")
    return str(OPERATIONS[operation](number(a), number(b)).quantize(CENT, ROUND_HALF_UP))


def number(text: str) -> Decimal:
    # Decimal alone would also take "NaN" and "1e999999".
    if not re.fullmatch(r"-?[0-9]{1,9}(\.[0-9]{1,4})?", str(text)):
        raise ValueError(f"{text!r:.40} is not a number such as 12.50")
    return Decimal(text)
