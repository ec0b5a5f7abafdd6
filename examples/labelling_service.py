"""A small web service that gives one customer a segment, in about a millisecond.

It starts on a free port of this computer, answers a few requests of its own, and stops.

Run: python examples/labelling_service.py
"""

import json
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
from sample_data import customers

import polars_gower as pg

# In production, read the spec and the segments from the Parquet files that a batch job wrote.
known = customers(5_000)
spec = known.gower.fit(id="customer", weights={"region": 0.1, "auto_renews": 0.3})
segments = known.gower.with_clusters(k=3, id="customer", spec=spec)

# One index serves every thread. Its first search builds a tree, so we make that one ourselves.
index = segments.gower.index(spec=spec)
known.head(1).gower.assign(index)


def segment_of(customer: dict) -> dict:
    """A field that is left out counts as null."""
    row = pl.DataFrame({name: [customer.get(name)] for name in spec["column"]})
    row = row.with_columns(pl.col("signed_up").cast(pl.String).str.to_date("%Y-%m-%d"))
    labelled = row.gower.assign(index, max_distance=0.1)
    return labelled["cluster", "distance", "coverage"].row(0, named=True)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            customer = dict(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            status, answer = 200, segment_of(customer)
        except (pg.GowerError, pl.exceptions.PolarsError, TypeError, ValueError) as error:
            status, answer = 400, {"error": str(error)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for request in (
        {"signed_up": "2025-03-01", "plan": "free", "seats": 2, "monthly_spend": 14.5},
        {"signed_up": "2021-08-15", "plan": "Team", "seats": 36, "auto_renews": True},
        {"signed_up": "1999-01-01", "plan": "free", "seats": 900},
        {"plan": "pro", "seats": "many"},
    ):
        connection = HTTPConnection(*server.server_address)
        connection.request("POST", "/", json.dumps(request))
        with connection.getresponse() as response:
            print(response.status, response.read().decode())
    server.shutdown()
