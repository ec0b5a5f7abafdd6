"""Segment customers, from a first look to next month's labels. Needs the extra `plot`.

Run: python examples/segmentation.py [output folder]
"""

import polars as pl
from sample_data import PLANS, customers, output_folder

import polars_gower as pg

pl.Config.set_tbl_rows(20).set_tbl_cols(12).set_tbl_width_chars(140).set_float_precision(2)
pl.Config.set_fmt_str_lengths(80)
folder = output_folder()
df = customers(2_000)

print("What the distance is made of:", df.gower.contributions(id="customer"), sep="\n")

# Region has the largest share, though it says little about how a customer uses the product.
spec = df.gower.fit(
    id="customer", kinds={"plan": pg.Ordinal(PLANS)}, weights={"region": 0.1, "auto_renews": 0.3}
)

# A good k parts the segments well, and finds them again when a tenth of the rows is left out.
recipe = {"spec": spec, "min_size": 100, "refine": True}
scores = df.gower.scores(range(2, 8), stability=10, **recipe)
print("\nScores:", scores, sep="\n")
k = scores.filter(pl.col("stability") >= 0.9).sort("silhouette")["k"][-1]
print(f"\nBest stable k with no segment under 100 customers: {k}")
scores.gower.plot.scores().save(folder / "scores.png")

segments = df.gower.with_clusters(k, **recipe)
profile = segments.gower.profile(spec=spec)
largest = segments.gower.profile(spec=spec, top=3).select("cluster", "size", "effect", "summary")
print("\nWhat sets each segment apart:", largest, sep="\n")

# Name each segment by its usual plan and size.
names = profile.group_by("cluster").agg(
    segment=pl.format(
        "{} plan, {} seats",
        pl.col("mode").filter(column="plan").first(),
        pl.col("median").filter(column="seats").first().cast(pl.Int64),
    )
)
segments = segments.join(names, on="cluster", how="left", maintain_order="left")
print("\nEach one's most typical customer:", segments.gower.clustroids(spec=spec), sep="\n")
segments.gower.plot.profile(cluster="segment", spec=spec).save(folder / "profile.png")
segments.gower.plot.map(cluster="segment", spec=spec).save(folder / "map.png")

# These two files are all that it takes to label new customers: see also nightly_labelling.py.
segments.write_parquet(folder / "segments.parquet")
spec.write_parquet(folder / "spec.parquet")
print(f"\nWrote segments.parquet, spec.parquet and three charts to {folder}")

newcomers = customers(5, seed=1, first_id=9_001).gower.assign(
    pl.read_parquet(folder / "segments.parquet"),
    cluster="segment",
    spec=pl.read_parquet(folder / "spec.parquet"),
)
print("\nNew customers:", newcomers.select("customer", "plan", "seats", "segment"), sep="\n")
