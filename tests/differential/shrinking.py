"""Makes a value smaller, one step at a time, for as long as a property holds."""

from collections.abc import Callable, Iterator
from typing import Any


def simpler(value: Any, keep: frozenset[str] = frozenset()) -> Iterator[Any]:
    """Values one step simpler, the largest steps first. Fields named in `keep` stay as they are."""
    if isinstance(value, list):
        if len(value) > 3 and not any(_is_kept(item, keep) for item in value):
            yield from (value[: len(value) // 2], value[len(value) // 2 :])
        yield from (value[:at] + value[at + 1 :] for at in range(len(value)) if not _is_kept(value[at], keep))
        for at, item in enumerate(value):
            yield from ([*value[:at], smaller, *value[at + 1 :]] for smaller in simpler(item, keep))
    elif isinstance(value, dict):
        names = [name for name in value if name not in keep]
        yield from ({key: item for key, item in value.items() if key != name} for name in names)
        for name in names:
            yield from ({**value, name: operand} for operand in _operands(value[name]))
            yield from ({**value, name: smaller} for smaller in simpler(value[name], keep))


def _is_kept(item: Any, keep: frozenset[str]) -> bool:
    return isinstance(item, dict) and any(name.startswith("$") and name in keep for name in item)


def _operands(value: Any) -> list[Any]:
    """What an operator's result may be replaced with."""
    if not isinstance(value, dict) or len(value) != 1 or not next(iter(value)).startswith("$"):
        return []
    operand = next(iter(value.values()))
    return [operand, *(operand.values() if isinstance(operand, dict) else operand if isinstance(operand, list) else [])]


class Shrinker:
    def __init__(self, attempts: int) -> None:
        self._attempts = attempts

    def shrink(self, value: Any, holds: Callable[[Any], bool], keep: frozenset[str] = frozenset()) -> Any:
        """Steps that have failed once are not tried again until the next pass."""
        position, changed = 0, False
        while self._attempts > 0:
            candidates = list(simpler(value, keep))
            while position < len(candidates) and self._attempts > 0:
                self._attempts -= 1
                if holds(candidates[position]):
                    break
                position += 1
            else:
                if not changed:
                    break
                position, changed = 0, False
                continue
            value, changed = candidates[position], True
        return value
