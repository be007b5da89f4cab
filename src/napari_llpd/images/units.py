"""Units of length and time, by way of pint."""

from typing import Any


def conversion(unit: Any, to: Any) -> float:
    """The factor from one unit to another, or 1 if they do not measure the same thing."""
    import pint

    quantity = pint.get_application_registry().Quantity(1.0, unit)
    return float(quantity.m_as(to)) if quantity.is_compatible_with(to) else 1.0


def symbol(unit: Any) -> str | None:
    """A pint unit's short name, such as "µm". None for pixels and plain numbers."""
    return None if str(unit) in ("pixel", "dimensionless") else f"{unit:~P}"
