"""Tables to draw, and ways to read a chart."""

import json
from xml.etree import ElementTree

import numpy as np
import polars as pl
import vl_convert

AWKWARD = ['a"b', "it's", "x[0].y", "</script><script>", "서울 상회", "back\\slash", "constructor"]


def table(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(rows)
    x = np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows).round(1))
    return pl.DataFrame(
        {"x": x, "y": random.integers(0, 9, rows), "c": random.choice(list("abc"), rows)}
    )


def data_with(chart, field: str) -> pl.DataFrame:
    """The first of the chart's tables that has this field."""
    tables = chart.to_dict()["datasets"].values()
    return pl.DataFrame(next(rows for rows in tables if field in rows[0]), infer_schema_length=None)


def drawn_text(chart) -> list[str]:
    svg = ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_dict()))
    return [
        node.text.replace("\N{ZERO WIDTH SPACE}", "").strip() for node in svg.iter() if node.text
    ]


def all_but_data(chart) -> str:
    return json.dumps(chart.to_dict() | {"datasets": None}, ensure_ascii=False)
