"""Gower distance from its definition, a pair at a time, in exact arithmetic where it can be."""

import functools
import statistics
import unicodedata
from datetime import timedelta
from fractions import Fraction

import numpy as np
import polars as pl

import polars_gower as pg

TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
UNCOUNTED = "absent in both rows"


def matrix(frame, other=None, **options):
    distances = explained(frame, other, **options)[0]
    if other is None:
        np.fill_diagonal(distances, 0)
    return distances


def explained(
    frame,
    other=None,
    *,
    on=None,
    kinds=None,
    weights=None,
    combine="mean",
    min_coverage=0,
    nulls="skip",
    fitted_on=None,
    _tuning=None,
):
    """The matrices of distance and coverage, and each column's matrix of terms."""
    tables = [frame] if other is None else [frame, other]
    names = on or frame.columns
    leading = {name: max((table[name] for table in tables), key=keeps_spellings) for name in names}
    kinds = {name: kind_of(leading[name], (kinds or {}).get(name)) for name in names}
    weights = {name: (weights or {}).get(name, 1) for name in names}
    terms = {}
    for name in names:
        read = functools.partial(values_of, kind=kinds[name])
        seen = [value for table in fitted_on or tables for value in read(table[name])]
        term = term_for(kinds[name], [v for v in seen if v is not None], frame[name].dtype)
        left, right = read(frame[name]), read(tables[-1][name])
        with_null = (lambda a, b: int(a is not b)) if nulls == "differ" else (lambda a, b: None)
        terms[name] = [[(with_null if None in (a, b) else term)(a, b) for b in right] for a in left]

    shape = (frame.height, tables[-1].height)
    distances, coverage = np.full(shape, np.nan), np.zeros(shape)
    for i, j in np.ndindex(shape):
        present = [name for name in names if terms[name][i][j] is not None and weights[name]]
        coverage[i, j] = sum(weights[name] for name in present) / sum(weights.values())
        if not present or coverage[i, j] < min_coverage - 1e-12:
            continue
        blocks = {}
        for name in present:
            if terms[name][i][j] is not UNCOUNTED:
                is_quantity = isinstance(kinds[name], pg.Numeric | pg.Ordinal | pg.Circular)
                block = blocks.setdefault(combine == "blocks" and is_quantity, [])
                block.append((float(terms[name][i][j]), weights[name]))
        total = sum(sum(t * w for t, w in b) / sum(w for _, w in b) for b in blocks.values())
        distances[i, j] = total * (sum(weights.values()) if combine == "sum" else 1)

    def as_floats(rows):
        return np.array([[None if t is UNCOUNTED else t for t in row] for row in rows], float)

    return distances, coverage, {name: as_floats(rows) for name, rows in terms.items()}


def filled(frame, *, on=None, kinds=None, weights=None, nulls="skip", **_):
    """For each row and column, the column's share of the weight, or 0 if the value is missing."""
    shares = [
        [
            (weights or {}).get(name, 1) * (value is not None or nulls == "differ")
            for value in values_of(frame[name], kind_of(frame[name], (kinds or {}).get(name)))
        ]
        for name in on or frame.columns
    ]
    return np.array(shares).T / sum((weights or {}).get(name, 1) for name in on or frame.columns)


def standings(frame, by=None, **options):
    """1 for a row that is 3/4 as complete as its group's median row, and else its completeness."""
    shares, same = filled(frame, **options).sum(axis=1).round(9), meetings(frame, frame, by)
    medians = [statistics.median_high(shares[group]) for group in same]
    return np.where(shares >= 0.75 * np.array(medians) - 1e-8, 1, shares)


def coarsest_step(frame, **options):
    """The distance between two complete rows that are one step apart in one quantity."""
    names, steps = options.get("on") or frame.columns, [0]
    kinds = {name: kind_of(frame[name], options.get("kinds", {}).get(name)) for name in names}
    weights = {name: options.get("weights", {}).get(name, 1) for name in names}
    quantities = [n for n in names if isinstance(kinds[n], pg.Numeric | pg.Circular)]
    total = sum(weights[n] for n in (quantities if options.get("combine") == "blocks" else names))
    for name in quantities:
        seen = [value for value in values_of(frame[name]) if value is not None]
        if len(distinct := sorted(set(seen))) >= 10:
            gaps = list(np.diff(distinct))
            usual = statistics.mode(gaps)
            step = usual if 2 * gaps.count(usual) > len(gaps) else min(gaps)
            term = term_for(kinds[name], seen, frame[name].dtype)(0, step)
            steps.append(term * weights[name] / (1 if options.get("combine") == "sum" else total))
    return float(max(steps))


def preferences(ours, theirs, meets):
    """From `filled` of two tables and the pairs that meet: the candidates, and their tie order."""
    shared = np.minimum(ours[:, None], theirs[None]).sum(axis=2)
    is_enough = meets & (shared >= 0.75 * ours.sum(axis=1, keepdims=True) - 1e-12)
    is_candidate = np.where(is_enough.any(axis=1, keepdims=True), is_enough, meets)
    return is_candidate, np.abs(ours[:, None] - theirs[None]).sum(axis=2).round(9)


def neighbours(distances, k, meets=True, fills=None, limit=np.inf, keeps_ties=False):
    """`(row, other, rank)`. `fills` has `filled` of both tables, to prefer complete rows."""
    meets = np.broadcast_to(meets, distances.shape)
    is_candidate, tie_order = preferences(*fills, meets) if fills else (meets, 0 * meets)
    found = []
    for row, others in enumerate(distances):
        near = np.flatnonzero(is_candidate[row] & (others <= limit + 1e-12))
        near = near[np.argsort(others[near])]
        levels = np.cumsum(np.diff(others[near], prepend=-1) > 1e-12)
        count = (levels <= levels[k - 1]).sum() if keeps_ties and len(near) > k else k
        kept = near[np.lexsort([near, tie_order[row, near], levels])][:count].tolist()
        found += [(row, at, rank) for rank, at in enumerate(kept, 1)] or [(row, None, None)]
    return found


def meetings(left, right=None, by=None):
    """Whether each pair of rows is in one group, and is not one row twice."""
    keys = [
        frame[by].to_list() if by else [0] * frame.height
        for frame in (left, left if right is None else right)
    ]
    meets = np.array([[ours == theirs for theirs in keys[1]] for ours in keys[0]])
    if right is None:
        np.fill_diagonal(meets, False)
    return meets


def keeps_spellings(series):
    """Whether an Enum has levels that cleaning would lose."""
    levels = series.dtype.categories if series.dtype == pl.Enum else []
    return len({caseless(level) for level in levels} - {""}) < len(levels)


def kind_of(series, given):
    if given is None:
        given = pg.Numeric if series.dtype.is_numeric() or series.dtype.is_temporal() else None
    given = given or pg.Categorical(exact=series.dtype == pl.Enum)
    return given() if isinstance(given, type) else given


def values_of(series, kind=None):
    """Numbers as fractions, times as fractions of seconds (days for a Date), None if missing."""
    dtype = series.dtype
    is_cleaned = isinstance(kind, pg.Categorical | pg.Text) and not kind.exact
    if is_cleaned and dtype in (pl.String, pl.Categorical, pl.Enum):
        return [caseless(text or "") or None for text in series]
    if isinstance(kind, pg.Set) and not kind.exact and dtype == pl.List(pl.String):
        return [v and [caseless(text or "") or None for text in v] for v in series.to_list()]
    if isinstance(kind, pg.Circular) and kind.wall_clock and getattr(dtype, "time_zone", None):
        offsets = series.dt.base_utc_offset() + series.dt.dst_offset()
        pairs = zip(values_of(series), values_of(offsets), strict=True)
        return [None if instant is None else instant + offset for instant, offset in pairs]
    if dtype.is_temporal():
        ticks = 1 if dtype == pl.Date else TICKS_PER_SECOND[getattr(dtype, "time_unit", "ns")]
        return [None if v is None else Fraction(v, ticks) for v in series.to_physical()]
    if dtype.is_numeric():
        return [None if v is None or v != v else Fraction(v) for v in series.to_list()]
    return series.to_list()


def caseless(text):
    """Unicode's compatibility caseless match."""
    for form in ("NFD", "NFKD"):
        text = unicodedata.normalize(form, text).casefold()
    return unicodedata.normalize("NFKC", text).strip()


def term_for(kind, seen, dtype):
    match kind:
        case pg.Numeric(scaled=False):
            return lambda a, b: abs(a - b) ** kind.power
        case pg.Numeric():
            span = range_of(kind, seen, dtype)
            return lambda a, b: gap(a, b, span) ** kind.power
        case pg.Ordinal():
            levels = kind.levels or (dtype.categories if dtype == pl.Enum else sorted(set(seen)))
            position = functools.partial(position_among, list(levels))
            span = spread([position(value) for value in seen])
            return lambda a, b: gap(position(a), position(b), span) if span else int(a != b)
        case pg.Asymmetric():
            return lambda a, b: int(bool(a) != bool(b)) if a or b else UNCOUNTED
        case pg.Circular():
            period = amount(kind.period, dtype)
            return lambda a, b: min((a - b) % period, (b - a) % period) / (period / 2)
        case pg.Text():
            return lambda a, b: text_term(a, b, kind.metric, kind.scaled)
        case pg.Set():
            return lambda a, b: jaccard(set(a) - {None}, set(b) - {None})
        case pg.Custom():
            return lambda a, b: kind.function(as_array(a), as_array(b))[0]
    return lambda a, b: int(a != b)


def as_array(value):
    return np.array([float(value) if isinstance(value, Fraction) else value])


def amount(given, dtype):
    if isinstance(given, timedelta):
        return Fraction(given / timedelta(**{"days" if dtype == pl.Date else "seconds": 1}))
    return Fraction(given)


def spread(values):
    return max(values) - min(values) if values else 0


def range_of(kind, seen, dtype):
    if kind.range is not None:
        return amount(kind.range, dtype)
    inner = [quantile(sorted(seen), share) for share in kind.quantiles or () if seen]
    return spread(inner) or spread(seen)


def quantile(ordered, share):
    below, part = divmod(Fraction(str(share)) * (len(ordered) - 1), 1)
    return ordered[below] + part * (ordered[min(below + 1, len(ordered) - 1)] - ordered[below])


def gap(a, b, span):
    return min(1, Fraction(abs(a - b)) / span) if span else int(a != b)


def position_among(levels, value):
    if value in levels:
        return levels.index(value)
    below = sum(level < value for level in levels) - 1
    if below in (-1, len(levels) - 1):
        return below + Fraction(1, 2)
    return below + (value - levels[below]) / (levels[below + 1] - levels[below])


def jaccard(a, b):
    return Fraction(len(a ^ b), max(1, len(a | b)))


@functools.cache
def text_term(a, b, metric, scaled):
    if metric == "token_sort":
        return text_term(*(" ".join(sorted(text.split())) for text in (a, b)), "indel", scaled)
    if a == b:
        return 0
    if metric == "jaro_winkler":
        return 1 - jaro_winkler(a, b)
    if metric == "indel":
        return Fraction(edits(a, b, substitution=2), len(a) + len(b) if scaled else 1)
    return Fraction(edits(a, b, substitution=1), max(len(a), len(b)) if scaled else 1)


def edits(a, b, substitution):
    above = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        row = [i]
        for j, y in enumerate(b):
            row.append(min(row[j] + 1, above[j + 1] + 1, above[j] + substitution * (x != y)))
        above = row
    return above[-1]


def jaro_winkler(a, b):
    reach, matches = max(0, max(len(a), len(b)) // 2 - 1), {}
    for i, x in enumerate(a):
        for j in range(max(0, i - reach), min(len(b), i + reach + 1)):
            if b[j] == x and j not in matches:
                matches[j] = x
                break
    if not (count := len(matches)):
        return 0
    swaps = sum(x != b[j] for x, j in zip(matches.values(), sorted(matches), strict=True)) // 2
    jaro = (Fraction(count, len(a)) + Fraction(count, len(b)) + Fraction(count - swaps, count)) / 3
    prefix = max(size for size in range(min(4, len(a), len(b)) + 1) if a[:size] == b[:size])
    return jaro + prefix * (1 - jaro) / 10 if jaro > Fraction(7, 10) else jaro
