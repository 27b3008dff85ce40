"""A module that scripts can import, given `--lib lib`."""

from decimal import Decimal


def dollars(cents: int) -> str:
    return f"${Decimal(cents) / 100:,.2f}"
