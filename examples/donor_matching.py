"""Fill each missing spend and region from the most similar customers on the same plan.

Run: python examples/donor_matching.py [output folder]
"""

import polars as pl
from sample_data import customers, output_folder

import polars_gower  # noqa: F401 (adds .gower to Polars frames)

df = customers(5_000)
lacks_spend = df["monthly_spend"].is_null()

# The median of five donors is the better guess for one customer. by= keeps donors to the same plan.
guessed = df.gower.impute(id="customer", by="plan")
# One donor gives values as varied as the real ones. A draw keeps one tied donor from serving all.
drawn = df.gower.impute(id="customer", by="plan", k=1, ties="random")

spends = {
    "given": df.filter(~lacks_spend),
    "median of 5 donors": guessed.filter(lacks_spend),
    "one donor": drawn.filter(lacks_spend),
}
stacked = pl.concat(rows.with_columns(spend=pl.lit(name)) for name, rows in spends.items())
summary = stacked.group_by("plan", "spend", maintain_order=True).agg(
    pl.len(), mean=pl.col("monthly_spend").mean(), std=pl.col("monthly_spend").std()
)
print(summary.sort("plan", maintain_order=True).with_columns(pl.col("mean", "std").round()))

drawn.with_columns(spend_is_imputed=lacks_spend).write_parquet(
    output_folder() / "filled_customers.parquet"
)
