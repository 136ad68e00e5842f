"""One measure of the three servers, and whether it meets its target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median


@dataclass
class Row:
    measure: str
    azurite: float | None
    floor: float | None
    linarite: float
    # The limit is on Linarite's figure divided by that of this column, if one is named.
    against: str = ""
    limit: float | None = None
    at_least: bool = False

    def cells(self) -> list[str]:
        figures = [shown(figure) for figure in (self.azurite, self.floor, self.linarite)]
        if self.limit is None:
            return [self.measure, *figures, "", ""]
        base = {"floor": self.floor, "Azurite": self.azurite}.get(self.against)
        value, unit = (self.linarite / base, f" x {self.against}") if base else (self.linarite, "")
        met = value >= self.limit if self.at_least else value <= self.limit
        target = f"at {'least' if self.at_least else 'most'} {self.limit:,g}{unit}"
        verdict = ("met" if met else "**missed**") + (f": {shown(value)} x" if base else "")
        return [self.measure, *figures, target, verdict]


def shown(figure: float | None) -> str:
    return "" if figure is None else f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def median_row(runs: Sequence[Row]) -> Row:
    theirs = [run.azurite for run in runs if run.azurite is not None]
    floors = [run.floor for run in runs if run.floor is not None]
    return replace(
        runs[0],
        azurite=median(theirs) if theirs else None,
        floor=median(floors) if floors else None,
        linarite=median(run.linarite for run in runs),
    )
