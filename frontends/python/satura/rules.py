"""Sets of rewrite rules, and the checker that tests them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._core import Error
from .progress import Progress, ProgressLine
from .table import Table

Rules: TypeAlias = "RuleSet | str | os.PathLike[str] | Iterable[Rules]"


class Rule(NamedTuple):
    """A rule, as `satura rules list` shows it."""

    name: str
    level: str
    phase: str
    equation: str
    location: str


class _Text(NamedTuple):
    text: str
    file: str


def _flattened(sources: Iterable[Rules]) -> Iterator[RuleSet | _Text]:
    for source in sources:
        if isinstance(source, RuleSet):
            yield source
        elif isinstance(source, str) and not _is_path(source):
            yield _Text(source, "<rules>")
        elif isinstance(source, str | os.PathLike):
            yield _Text(_core.read_text(Path(source).expanduser()), os.fspath(source))
        elif isinstance(source, Iterable) and not isinstance(source, bytes | Mapping | Rule):
            yield from _flattened(source)
        else:
            raise TypeError(f"rules are text, a path, a RuleSet or a list of these, not {type(source).__name__}")


def _is_path(text: str) -> bool:
    if "\n" in text or "=>" in text:
        return False
    return text.endswith(".rules") or re.fullmatch(r"[^\s(]+", text) is not None or os.path.isfile(text)


class RuleSet:
    """Rules in order: the library's, and then one's own. A rule with the name of an earlier one replaces it.

    >>> RuleSet()                                      # the library
    >>> RuleSet("twice: (Add ?x ?x) => (Mul ?x 2)")    # and one more
    >>> RuleSet("own.rules", library=False)            # only these
    >>> RuleSet().without("mul-one")

    A RuleSet never changes. Its files are read at once, so it can be pickled for another machine.
    """

    def __init__(self, *sources: Rules, library: bool = True) -> None:
        """From rule text, paths, RuleSets and lists of these. RuleSets that all lack the library do not gain it."""
        parts = list(_flattened(sources))
        having_library = [part._library for part in parts if isinstance(part, RuleSet)]
        steps = [step for part in parts for step in (part._steps if isinstance(part, RuleSet) else [part])]
        self.__setstate__((library and any(having_library or [True]), steps))

    def __getstate__(self) -> tuple[bool, list[_Text | str]]:
        return self._library, self._steps

    def __setstate__(self, state: tuple[bool, list[_Text | str]]) -> None:
        """A step is a text to add, or the name of a rule to remove if it is there."""
        self._library: bool = state[0]
        self._steps: list[_Text | str] = state[1]
        self._native = _core.RuleSet(self._library)
        present: set[str] | None = None
        for step in self._steps:
            if isinstance(step, _Text):
                self._native.add(*step)
                present = None
                continue
            present = present or set(self.names)
            if step in present:
                self._native.remove(step)
                present.remove(step)

    @property
    def names(self) -> list[str]:
        """The rules' names, in order."""
        return [rule.name for rule in self]

    def without(self, *names: str) -> RuleSet:
        """This set less the named rules. Raises Error for a name that it does not have."""
        self._require(names)
        return self._less(names)

    def only(self, *names: str) -> RuleSet:
        """The named rules of this set. Raises Error for a name that it does not have."""
        self._require(names)
        return self._less(name for name in self.names if name not in names)

    def table(self) -> Table:
        """A row for each rule: its name, level, phase, equation and location."""
        return Table((rule._asdict() for rule in self), Rule._fields)

    def __add__(self, other: Rules) -> RuleSet:
        return RuleSet(self, other)

    def __iter__(self) -> Iterator[Rule]:
        return map(Rule._make, self._native.rules())

    def __len__(self) -> int:
        return len(self._native.rules())

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> Rule:
        self._require([name])
        return next(rule for rule in self if rule.name == name)

    def __repr__(self) -> str:
        return f"<RuleSet: {len(self)} rules>"

    def _require(self, names: Iterable[str]) -> None:
        known = self.names
        for name in names:
            if name not in known:
                raise Error(f'there is no rule "{name}"{_core.suggestion(str(name), known)}')

    def _less(self, names: Iterable[str]) -> RuleSet:
        smaller = RuleSet.__new__(RuleSet)
        smaller.__setstate__((self._library, [*self._steps, *names]))
        return smaller


class RuleChecks(Table):
    """A row for each rule: `rule`, `verdict`, `cases`, `report` and `hint`.

    A verdict is "holds", "wrong", "untested" (no graph was found on which the rule applies) or "faulty".
    """

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The rows of the rules that are not known to hold."""
        return [row for row in self if row["verdict"] != "holds"]

    @property
    def ok(self) -> bool:
        """Whether every rule holds."""
        return not self.failures

    def __str__(self) -> str:
        """Each failure with its counterexample in full."""
        parts = [f"{row['rule']}: {row['verdict']}\n{row['report']}\n{row['hint']}".strip() for row in self.failures]
        return "\n\n".join([*parts, f"{len(self) - len(parts)} of {len(self)} rules hold"])


def check_rules(
    rules: Rules | None = None, *, cases: int = 200, seed: int = 0, progress: Progress = None
) -> RuleChecks:
    """Tests each rule on drawn graphs, at the floating-point level that it claims. `print` the result for the details.

    Text and files are checked without the library, a RuleSet as it is, and with no argument the library.
    """
    if cases < 1:
        raise Error(f"cases must be 1 or more, not {cases}")
    chosen = RuleSet() if rules is None else rules if isinstance(rules, RuleSet) else RuleSet(rules, library=False)
    with ProgressLine(progress) as line:
        rows = chosen._native.check(seed % 2**64, cases, lambda name: line.say(f"checked {name}"))
    columns = ("rule", "verdict", "cases", "report", "hint")
    return RuleChecks((dict(zip(columns, row, strict=True)) for row in rows), columns)
