"""Makes books with something wrong in them. The seed chooses the invoices, the amounts and where the fault is."""

import random
from collections.abc import Callable, Sequence
from decimal import Decimal

from .books import CENT, Books, Entry, Invoice

Fault = Callable[[Books, str], None]  # spoils one ledger entry


def make_books(faults: Sequence[Fault], seed: int) -> Books:
    chance = random.Random(seed)
    # An odd quantity at a price that ends in half a cent: every total has to be rounded.
    invoices = {
        f"INV-{number}": Invoice(chance.randrange(1, 40, 2), Decimal(chance.randrange(1_005, 90_000, 10)) / 1000)
        for number in chance.sample(range(1000, 10_000), chance.randint(8, 12))
    }
    ledger = {f"L{line}": Entry(name, invoices[name].total) for line, name in enumerate(invoices, start=1)}
    books = Books(invoices, ledger)
    for fault, entry in zip(faults, chance.sample(list(ledger), len(faults)), strict=True):
        fault(books, entry)
    return books


def rounded_down(books: Books, entry: str) -> None:
    invoice = books.ledger[entry].invoice
    books.ledger[entry] = Entry(invoice, books.invoices[invoice].total - CENT)


def booked_twice(books: Books, entry: str) -> None:
    books.ledger[f"L{len(books.ledger) + 1}"] = books.ledger[entry]


def left_blank(books: Books, entry: str) -> None:
    books.ledger[entry] = books.ledger[entry]._replace(amount=None)


def approved_for_less(books: Books, entry: str) -> None:
    """No amount can equal both the invoice and what was approved. Only a person can settle that."""
    invoice = books.ledger[entry].invoice
    books.approved[invoice] = (books.invoices[invoice].total * Decimal("0.9")).quantize(CENT)
