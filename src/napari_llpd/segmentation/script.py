"""A result as the Python that repeats it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any


def script(
    image: str,
    arrays: Mapping[str, str],
    settings: Mapping[str, Any],
    steps: Sequence[str],
    names: Mapping[int, str],
    strokes: str,
) -> str:
    """`image`, `arrays` and `strokes` are expressions, and `steps` the calls after the run."""
    keywords = {**arrays, **{name: _literal(value) for name, value in settings.items()}}
    calls = [step.format(strokes=strokes) for step in steps] + [f"rename({names})"] * bool(names)
    lines = ["import napari_llpd as nl", "", "result = nl.segment(", f"    {image},"]
    lines += [f"    {name}={value}," for name, value in keywords.items()] + [")"]
    return "\n".join([*lines, *(f"result = result.{call}" for call in calls), ""])


def _literal(value: Any) -> str:
    if callable(value):
        name = getattr(value, "__name__", "")
        return name if name.isidentifier() else "features"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return repr(value)
