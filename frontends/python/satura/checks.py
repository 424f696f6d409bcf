"""The checker that tests rules on drawn graphs."""

from __future__ import annotations

import operator
from typing import Any

from ._core import Error
from .progress import Progress, ProgressLine
from .rules import Rules, RuleSet
from .table import Table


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
    if operator.index(cases) < 1:
        raise Error(f"cases must be 1 or more, not {cases}")
    chosen = RuleSet() if rules is None else rules if isinstance(rules, RuleSet) else RuleSet(rules, library=False)
    with ProgressLine(progress) as line:
        rows = chosen._native.check(operator.index(seed) % 2**64, cases, lambda name: line.say(f"checked {name}"))
    columns = ("rule", "verdict", "cases", "report", "hint")
    return RuleChecks((dict(zip(columns, row, strict=True)) for row in rows), columns)
