"""Sort keys, beside a beam search that writes every candidate and shares no code with DODO's."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import dodo
from benchmarks.measure import DODO, OUTPUT, once, print_table, start_up
from benchmarks.real_tables import REAL
from benchmarks.tables import WORK, lineitem_parquet

SHUFFLED = {"flights": 122_880, "lineitem": 122_880, "diamonds": 8192, "weather": 8192, "storms": 8192}
WIDTH, LONGEST = 3, 4


def shuffled(name):
    path = WORK / f"{name}.shuffled.parquet"
    if not path.exists():
        pl.read_parquet(REAL[name].path).sample(fraction=1, shuffle=True, seed=0).write_parquet(path)
    return path


def daily_counters(days=1500, provinces=150):
    """Running totals by day and province. Most values are distinct, so a dictionary only adds bytes."""
    chance = np.random.default_rng(0)
    new = chance.poisson(chance.uniform(1, 300, provinces) * (1.2 + np.sin(np.arange(days) / 40))[:, None])
    day, province = np.divmod(np.arange(days * provinces), provinces)
    return pl.DataFrame(
        {
            "day": pl.Series(18_300 + day).cast(pl.Date),
            "province": [f"province {number}" for number in province],
            "new_cases": new.ravel(),
            "cases": new.cumsum(axis=0).ravel(),
            "deaths": chance.binomial(new, 0.01).cumsum(axis=0).ravel(),
            "tests": chance.poisson(12 * new).cumsum(axis=0).ravel(),
        }
    )


def written_bytes(frame, key, group_size):
    table = (frame.sort(key, maintain_order=True) if key else frame).to_arrow(
        compat_level=pl.CompatLevel.oldest()
    )
    pq.write_table(table, sink := pa.MockOutputStream(), compression="zstd", row_group_size=group_size)
    return sink.size()


def beam_search(frame, group_size):
    sizes, beam = {}, [()]
    with ThreadPoolExecutor(2) as pool:
        for _ in range(LONGEST):
            keys = [(*key, name) for key in beam for name in frame.columns if name not in key]
            sizes |= zip(keys, pool.map(lambda key: written_bytes(frame, key, group_size), keys), strict=True)
            beam = sorted(keys, key=sizes.get)[:WIDTH]
    return min(sizes.values())


def reads_by_statistics(path):
    footer, frame, reads = pq.read_metadata(path), pl.read_parquet(path), {}
    for place, name in enumerate(frame.columns):
        values = frame[name].drop_nulls().unique()
        chunks = [footer.row_group(group).column(place).statistics for group in range(footer.num_row_groups)]
        shares = [
            values.is_between(pl.lit(one.min), pl.lit(one.max)).mean() if one.has_min_max else 0
            for one in chunks
        ]
        reads[name] = np.mean(shares)
    return reads


def errors(best, path):
    found = reads_by_statistics(path)
    return f"{best.bytes / path.stat().st_size - 1:+.1%}", float(
        max(abs(best.reads[n] - found[n]) for n in found)
    )


def sort_keys(arguments):
    def sizes():
        dodo.sort_key(shuffled("storms"))
        for name, size in SHUFFLED.items():
            path, started = shuffled(name), time.perf_counter()
            advice = dodo.sort_key(path, row_group_size=size, threads=2)
            ours, started = time.perf_counter() - started, time.perf_counter()
            least = beam_search(pl.read_parquet(path), size)
            theirs = time.perf_counter() - started
            dodo.sort_key(path, key=advice[0].key, row_group_size=size, output=OUTPUT)
            written = OUTPUT.stat().st_size
            shares = f"{written / advice.current.bytes:.1%}", f"{written / least - 1:+.1%}"
            yield (
                name,
                ", ".join(advice[0].key),
                *shares,
                ours,
                theirs,
                ours / theirs,
                *errors(advice[0], OUTPUT),
            )

    header = ["Table", "Key", "Size", "Beside the beam", "Seconds", "The beam's", "Ratio"]
    print_table("Sort keys", [*header, "Error of the size", "Of the reads"], sizes())


def sorted_sizes(arguments):
    import duckdb

    def sizes():
        WORK.mkdir(parents=True, exist_ok=True)
        daily_counters().write_parquet(counters := WORK / "counters.parquet")
        tables = [(name, shuffled(name), size, None) for name, size in SHUFFLED.items()]
        tables += [("counters", counters, 122_880, key) for key in (None, "day, province")]
        for name, path, size, key in tables:
            key = dodo.sort_key(path, key=key, row_group_size=size, output=OUTPUT)[0].key
            ours, theirs = OUTPUT.stat().st_size, []
            for version in ("V1", "V2"):
                options = f"COMPRESSION zstd, ROW_GROUP_SIZE {size}, PARQUET_VERSION {version}"
                duckdb.sql(f"COPY (FROM '{OUTPUT}') TO '{WORK / 'by_duckdb.parquet'}' ({options})")
                theirs.append((WORK / "by_duckdb.parquet").stat().st_size)
            yield name, ", ".join(key), ours // 1024, *(f"{ours / size - 1:+.1%}" for size in theirs)

    print_table("The sorted file", ["Table", "Key", "kB", "Beside DuckDB", "Beside its version 2"], sizes())


def sort_keys_at_scale(arguments):
    import duckdb

    def filter_seconds(path):
        query = f"SELECT sum(l_extendedprice) FROM '{path}' WHERE l_receiptdate = DATE '1995-06-17'"
        times = []
        for _ in range(7):
            started = time.perf_counter()
            duckdb.sql(query).fetchall()
            times.append(time.perf_counter() - started)
        return float(np.median(times))

    def runs():
        for command, *output in (["discover"], ["sort-key", "-o", OUTPUT]):
            for flags in ([], ["--memory", "1.5GB"]):
                measure = once([DODO, command, source, "--threads", 2, "--format", "jsonl", *output, *flags])
                yield " ".join([command, *output[:1], *flags]), measure.seconds, measure.megabytes

    source = lineitem_parquet("1")
    start_up()
    print_table("lineitem at scale 1", ["Command", "Seconds", "MB"], runs())
    advice = dodo.sort_key(source, key="l_receiptdate", output=OUTPUT)
    rows = [
        [label, one.reads["l_receiptdate"], 1000 * filter_seconds(path), one.bytes / 2**20]
        for label, one, path in (("As generated", advice.current, source), ("l_receiptdate", advice[0], OUTPUT))
    ]
    print_table("A filter on the receipt date", ["Order", "Share of row groups", "DuckDB, ms", "MB"], rows)
