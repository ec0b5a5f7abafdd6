"""Times beside those of commit d81bd14, with the gain that each should show. Prints Markdown.

git worktree add ../baseline d81bd14
python benchmarks/baseline.py ../baseline [part of a work's name ...]
"""

import os
import sys
from pathlib import Path

from measuring import duration, heading, reading, row, run_script, size, verdict
from tables import table

CALLS = {
    **{
        method: f"df.gower.cluster(method={method!r}, **text)"
        for method in ("ward", "average", "complete")
    },
    "nearest": "df.gower.nearest(k=5, **text)",
    "assign": "new.gower.assign(labelled, on=df.columns)",
    "near-duplicates": "df.gower.distance(max_distance=0.05, **text)",
    "details": "df.gower.with_clusters(k=df.height * 9 // 10, details=True)",
    "scores": "df.gower.scores(range(2, 1000))",
}
BOTH = ["ward", "average"]
WORKS = [  # The table, its rows, the calls and the gain.
    ("diamonds", 20_000, BOTH, 2),
    ("lending_club", None, BOTH, 2),
    ("uniform", 10_000, BOTH, 2),
    ("gss_wages", None, ["ward"], 2),
    ("nulls_40", 30_000, ["ward"], 2),
    ("uniform", 50_000, ["nearest", "assign"], 4),
    ("normal_32", 50_000, ["nearest", "assign"], 4),
    ("records", 50_000, ["nearest", "near-duplicates", "average"], 4),
    ("smooth", 40_000, ["ward"], 10),
    ("growing_gaps", 20_000, ["ward"], 10),
    ("diamonds", 30_000, ["details"], 10),
    ("diamonds", 10_000, ["scores"], 10),
    ("more_lending_club", 100_000, BOTH, 3),
    ("more_loans", 50_000, BOTH, 3),
    ("flights", None, BOTH, 3),
    ("flights", None, ["complete"], 5),
    ("million", 1_000_000, ["ward"], 4),
    ("million", 1_000_000, ["average"], 3),
]
# No threshold was tuned on these, and they have no target.
UNTUNED = ["nafld2", "us_employment", "mortgages", "CPSSW8", "gss_abortion", "hotel_rates"]
WORKS += [(name, None, [*BOTH, "complete"], None) for name in UNTUNED]
_SCRIPT = """
import json
from measuring import seconds
from peak import peak_bytes
{reading}
text = dict(kinds=dict(name=pg.Text)) if "name" in df.columns else dict()
if "assign" in {call!r}:
    new = df.select(pl.col(name).shuffle(seed) for seed, name in enumerate(df.columns))
    labelled = df.with_columns(cluster=pl.int_range(pl.len()) % 5)
print(json.dumps([seconds(lambda: {call}, patience=12, most=3), peak_bytes()]))
"""


def timed(checkout, frame_code, call):
    """The best of up to three runs in one new process, so the first may pay for compiling."""
    env = os.environ | {"PYTHONPATH": str(checkout)}
    return run_script(_SCRIPT.format(reading=frame_code, call=call), env)


if __name__ == "__main__":
    checkouts, wanted = (Path(__file__).parents[1], Path(sys.argv[1])), sys.argv[2:] or [""]
    heading("Beside d81bd14", "Work", "Now", "Peak memory", "Then", "Ratio", "Target")
    for name, rows, calls, gain in WORKS:
        for call in (call for call in calls if any(part in f"{call}, {name}" for part in wanted)):
            df = table(name, rows)
            code = reading(df)
            (now, peak), (then, _) = (timed(at.resolve(), code, CALLS[call]) for at in checkouts)
            times = duration(now), size(peak), duration(then), f"{then / now:.1f}x"
            aim = verdict(f"{gain}x", then >= gain * now) if gain else ""
            row(f"{call}, {name} {df.height:,}", *times, aim)
