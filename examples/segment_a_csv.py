"""Segment the rows of your own CSV file, and say what each segment is like.

Run: python examples/segment_a_csv.py examples/customers.csv --id customer -k 3
"""

import argparse
import sys
from pathlib import Path

import polars as pl

import polars_gower as pg

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", type=Path)
parser.add_argument("--id", help="the column that names the rows")
parser.add_argument("-k", type=int, default=4, help="how many segments")
parser.add_argument("--separator", default=",")
parser.add_argument("--decimal-comma", action="store_true")
parser.add_argument("--skip-lines", type=int, default=0, help="how many stand above the header")
parser.add_argument("--encoding", default="utf8")
parser.add_argument("--null", action="append", default=[""], help="a word for a missing value")
parser.add_argument("--date", nargs=2, action="append", default=[], metavar=("COLUMN", "FORMAT"))
parser.add_argument("--output", type=Path, default=Path("output/csv_segments.parquet"))
arguments = parser.parse_args()

try:
    df = pl.read_csv(
        arguments.file,
        separator=arguments.separator,
        decimal_comma=arguments.decimal_comma,
        skip_lines=arguments.skip_lines,
        encoding=arguments.encoding,
        null_values=arguments.null,
        infer_schema_length=None,
    )
    # try_parse_dates would guess whether 01/02/2024 is in January, so only ISO dates go unasked.
    formats = {
        column.name: "%Y-%m-%d"
        for column in df.select(pl.col(pl.String))
        if column.str.contains(r"^\d{4}-\d\d-\d\d$").all()
    }
    formats.update(arguments.date)
    df = df.with_columns(pl.col(name).str.to_date(format) for name, format in formats.items())
except pl.exceptions.PolarsError as error:
    sys.exit(
        f"Polars cannot read the file: {str(error).splitlines()[0]}\n"
        "Other separators need --separator, a title above the header needs --skip-lines, and text "
        "that is not UTF-8 needs --encoding."
    )

if df.is_empty():
    sys.exit("Polars found no rows below the header. If there are some, save them with LF or CRLF.")

try:
    segments = df.gower.with_clusters(arguments.k, id=arguments.id)
except pg.GowerError as error:
    sys.exit(f"{error}\nThis script passes such options to Polars: see --help.")

with pl.Config(tbl_rows=-1, float_precision=2):
    print(segments.gower.profile(id=arguments.id).drop("overall_mean", "overall_share"))
arguments.output.parent.mkdir(parents=True, exist_ok=True)
segments.write_parquet(arguments.output)
print(f"Wrote {arguments.output}")
