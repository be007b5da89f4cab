"""How a setting is declared once, with default, range and help, and then checked."""

import difflib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Declaration:
    """What a setting accepts. Widgets and the reference are built from these.

    `kind` is int, float, bool, str (one of `choices`) or range (a pair of whole numbers).
    `unset` says in a word or two what None means; without it None is refused.
    """

    kind: type
    label: str
    help: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    unset: str | None = None

    @property
    def accepted(self) -> str:
        """The values that work, in words."""
        if self.kind is str:
            text = "one of " + ", ".join(map(repr, self.choices))
        elif self.kind is bool:
            text = "True or False"
        elif self.kind is range:
            text = "a pair (start, stop) with 0 <= start < stop"
        else:
            text = "a whole number" if self.kind is int else "a number"
            if self.high < math.inf:
                text += f" from {self.low:.10g} to {self.high:.10g}"
            elif self.low > -math.inf:
                text += f" of at least {self.low:.10g}"
        return f"{text}, or None ({self.unset})" if self.unset else text

    def checked(self, name: str, value: Any) -> Any:
        """Return `value` as a plain Python value, or raise an error that names it."""
        if value is None and self.unset:
            return None
        if not _is_a(value, self.kind):
            raise TypeError(f"{name} must be {self.accepted}; got {value!r}")
        if self.kind is range:
            value = (int(value[0]), int(value[1]))
            allowed = 0 <= value[0] < value[1]
        else:
            value = self.kind(value)
            allowed = value in self.choices if self.kind is str else self._in_range(value)
        if not allowed:
            raise ValueError(f"{name} must be {self.accepted}; got {value!r}")
        return value

    def _in_range(self, value: float) -> bool:
        unbounded = self.low == -math.inf
        return unbounded or (self.low <= value <= self.high and value != math.inf)


def _is_a(value: Any, kind: type) -> bool:
    if isinstance(value, bool | np.bool_):
        return kind is bool
    if kind is range:
        is_pair = isinstance(value, tuple | list) and len(value) == 2
        return is_pair and all(_is_a(end, int) for end in value)
    return isinstance(value, Integral if kind is int else Real if kind is float else kind)


def setting(default: Any, kind: type, label: str, help: str, **limits: Any) -> Any:
    """Declare a field of a `Settings` dataclass. `limits` are those of `Declaration`."""
    return field(
        default=default, metadata={"declaration": Declaration(kind, label, help, **limits)}
    )


@dataclass(frozen=True, kw_only=True)
class Settings(Mapping[str, Any]):
    """Checked, immutable values. Also a mapping, so `**settings` repeats a call."""

    seed: int = setting(
        0,
        int,
        "Seed",
        "Starts the random choices. The same seed gives the same result.",
        low=0,
        high=2**32 - 1,
    )

    def __post_init__(self) -> None:
        for name, item in self.__dataclass_fields__.items():
            if item.metadata and (value := getattr(self, name)) is not item.default:
                object.__setattr__(self, name, item.metadata["declaration"].checked(name, value))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """The declared settings by name, in order."""
        return {item.name: item.metadata["declaration"] for item in fields(cls) if item.metadata}

    @classmethod
    def with_default(cls, name: str, default: Any) -> Any:
        """One of these settings as a field for a subclass, with another default."""
        return field(default=default, metadata=cls.__dataclass_fields__[name].metadata)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Build from a caller's keywords, naming any that is misspelt."""
        names = cls.__dataclass_fields__
        for name in keywords:
            if name not in names:
                close = difflib.get_close_matches(name, names, n=1)
                hint = f"Did you mean {close[0]!r}? " if close else ""
                raise TypeError(
                    f"{name}={keywords[name]!r} is not a setting. "
                    f"{hint}The settings are: {', '.join(names)}"
                )
        return cls(**keywords)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))
