"""Give each customer who took a course one like customer who did not, and check the balance.

Run: python examples/case_control_matching.py [output folder]
"""

from datetime import timedelta

import numpy as np
import polars as pl
from sample_data import PLANS, customers, output_folder

import polars_gower  # noqa: F401 (adds .gower to Polars frames)

# Large customers are likelier to take the course, so the two groups differ from the start.
df = customers(6_000)
took_course = np.random.default_rng(1).random(df.height) < 0.02 + df["seats"].to_numpy() / 150
cases, controls = df.filter(took_course), df.filter(~took_course)

matched = cases.gower.join_nearest(
    controls,
    id="customer",
    replace=False,  # No control serves two cases.
    by="plan",  # An exact match.
    within={"signed_up": timedelta(days=90)},  # A caliper on one column.
    max_distance=0.05,  # A caliper on the whole distance.
    suffix="_control",
)
pairs = matched.drop_nulls("customer_control")
print(f"Matched cases: {pairs.height} of {cases.height}")


def standardised_differences(treated: pl.DataFrame, untreated: pl.DataFrame) -> pl.DataFrame:
    """The gaps between the means, in standard deviations of the cases. Under 0.1 is balanced."""
    measures = [pl.col("signed_up", "seats", "monthly_spend", "auto_renews").cast(pl.Float64)]
    measures += [(pl.col("plan") == plan).cast(pl.Float64).alias(plan) for plan in PLANS]
    gaps = treated.select(measures).mean() - untreated.select(measures).mean()
    differences = gaps / cases.select(measures).std()
    return differences.unpivot(variable_name="measure", value_name="difference")


before = standardised_differences(cases, controls)
after = standardised_differences(
    cases.join(pairs, on="customer", how="semi"),
    controls.join(pairs, left_on="customer", right_on="customer_control", how="semi"),
)
balance = before.select("measure", before="difference", after=after["difference"])
print(balance.with_columns(pl.col("before", "after").round(3)))

folder = output_folder()
matched.write_parquet(folder / "matched_customers.parquet")
balance.write_parquet(folder / "balance.parquet")
