"""The public scaling series, and the protocol by which a forecast is scored on them."""

import re
from pathlib import Path

import pandas as pd

SHARED = Path(__file__).parent.parent.parent / "shared" / "data"
DATA_SETS = {"scout": "Scout's Hadoop", "c3o": "C3O's Spark", "bell": "Bell's Spark and Flink"}


def all_series() -> dict[str, pd.DataFrame]:
    """As nodes and makespans alone."""
    files = (SHARED / "scaling" / name for name in ("series.csv", "c3o-series.csv"))
    runs = pd.concat(map(pd.read_csv, files), ignore_index=True)
    return {str(name): some[["nodes", "makespan_s"]] for name, some in runs.groupby("series")}


def largest_seen(runs: pd.DataFrame) -> int:
    """The fit gets the smaller half of the sizes, and at least three."""
    sizes = sorted(runs.nodes.unique())
    return int(sizes[max(3, len(sizes) // 2) - 1])


def job_of(series: str) -> str:
    """A job's series differ only in input and machines, so they are not independent."""
    return re.sub(r"-((bigdata|huge)-.*|\d+)$", "", series)


def scores(forecast: pd.DataFrame, unseen: pd.DataFrame) -> dict[str, float]:
    """`forecast` has makespan_s, low_s and high_s by nodes. Errors are in %."""
    errors = forecast.makespan_s / unseen.groupby("nodes").makespan_s.mean() - 1
    rows = forecast.loc[unseen.nodes].set_index(unseen.index)
    return {
        "mrscale": 100 * errors.abs().mean(),
        "bias": 100 * errors.mean(),
        "inside": unseen.makespan_s.between(rows.low_s, rows.high_s).sum(),
        "runs": len(unseen),
        "high_over_low": (forecast.high_s / forecast.low_s).mean(),
    }


def summary(table: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    """A row for each data set, from a row of `scores` for each series."""
    rows = {}
    for prefix, name in DATA_SETS.items():
        some = table[table.index.str.startswith(prefix)]
        if len(some):
            rows[f"{len(some)} of {name}"] = {
                **{one: f"{some[one].median():.1f} / {some[one].mean():.1f}" for one in methods},
                "bias": f"{some.bias.mean():+.1f}",
                "inside_pct": round(100 * some.inside.sum() / some.runs.sum(), 1),
                "high_over_low": round(some.high_over_low.median(), 2),
            }
    return pd.DataFrame(rows).T
