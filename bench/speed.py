"""Short jobs for tuning --objects, and jemalloc's profiler as the peer of --sample-bytes."""

from dataclasses import replace

from . import contenders as by
from . import jobs as on
from .contenders import OUTPUT, Contender, prefix
from .older import older

OLDER_OBJECTS = older(by.OBJECTS)

FEWER_ROWS = (on.WORKLOADS / "rows.sql").read_text().replace("400000", "80000")
FEWER_ROUNDS = (on.WORKLOADS / "objects.py").read_text().replace("range(15)", "range(3)")
# Runs of a fraction of a second seldom straddle a change in the machine's speed.
SHORT_JOBS = [
    replace(
        on.LUA, name="lua-short", command=on.installed("lua5.4", on.WORKLOADS / "tables.lua", "10")
    ),
    replace(
        on.SQLITE,
        name="sqlite-short",
        command=on.installed("sqlite3", ":memory:", FEWER_ROWS),
        stdin=None,
    ),
    replace(
        on.PYTHON, name="python-short", command=on.installed("/usr/bin/python3", "-c", FEWER_ROUNDS)
    ),
    on.churn("churn-short", 2, 400_000),
]
SHORT_JOBS = [replace(job, repeat_factor=3) for job in SHORT_JOBS]

WITH_JEMALLOC = (("LD_PRELOAD", "libjemalloc.so.2"),)
JEMALLOC = Contender("jemalloc", prefix(), environment=WITH_JEMALLOC)
SAMPLED_JEMALLOC = replace(
    by.SAMPLED, name=f"{by.SAMPLED.name}, on jemalloc", environment=WITH_JEMALLOC, count=None
)
# It samples every 512 KiB too, and writes one profile at the end, without names.
JEMALLOC_PROFILER = Contender(
    "jemalloc, prof:true",
    prefix(),
    environment=(
        *WITH_JEMALLOC,
        ("MALLOC_CONF", f"prof:true,lg_prof_sample:19,prof_final:true,prof_prefix:{OUTPUT}"),
    ),
    peer=True,
)
