"""Check whether synthetic rows lie suspiciously close to the real rows that they were made from.

Real rows that the generator never saw show how close a row comes by chance. Passing this check
rules out near copies, and is no proof of privacy.

Run: python examples/synthetic_closeness.py
"""

import polars as pl
from sample_data import customers

import polars_gower  # noqa: F401 (adds .gower to Polars frames)

real, held_out = (customers(4_000, seed).drop("customer") for seed in (0, 1))
fresh = customers(2_000, seed=2).drop("customer")
near_copies = real.head(400).with_columns(pl.col("monthly_spend") + 0.01)
wild_row = fresh.head(1).with_columns(seats=pl.lit(10**9, pl.Int64), monthly_spend=1e12)
synthetic = {
    "fresh": fresh,
    "fresh, with a wild row": pl.concat([fresh, wild_row]),
    "leaky": pl.concat([fresh, near_copies]),
    "leaky, with a wild row": pl.concat([fresh, near_copies, wild_row]),
}

# The ranges come from the real rows alone, so a wild synthetic value cannot shrink every distance.
# Nulls are compared, because skipping them would make a half-empty row look like a copy.
spec = real.gower.fit(nulls="differ")
by_chance = held_out.gower.nearest(real, spec=spec)["distance"].quantile(0.05)

print("5% of the held-out rows count as close. The share of each synthetic table that does:")
for name, rows in synthetic.items():
    share = (rows.gower.nearest(real, spec=spec)["distance"] <= by_chance).mean()
    print(f"{name}: {share:.1%}, {'too close' if share > 0.1 else 'fine'}")
