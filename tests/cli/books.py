"""Compares a heap's figures with those that the programs of programs/allocators print."""

from harness import build, missing, need, run

METRICS = ["count", "bytes", "live"]


def build_sites(source, *flags, **options):
    return build(f"allocators/{source}", "-fno-builtin", *flags, **options)


def flags_of(package):
    done = run([need("pkg-config"), "--cflags", "--libs", package], status=None)
    return done.stdout.split() if done.returncode == 0 else missing(package)


def need_library(option):
    """Takes -lNAME or -l:FILE."""
    name = option[3:] if option.startswith("-l:") else f"lib{option[2:]}.so"
    if run([need("gcc"), f"-print-file-name={name}"]).stdout.strip() == name:
        missing(name)
    return option


def own_figures(profile, metric):
    rows = (line.split() for line in profile.done.stdout.splitlines())
    return {site: int(figures[METRICS.index(metric)]) for site, *figures in rows}


def flat_figures(profile, metric, *filters):
    """By function, without a C++ parameter list. Those with nothing are left out."""
    functions = profile.json(f"--metric={metric}", *filters)["functions"]
    return {row["name"].split("(")[0]: row["flat"] for row in functions if row["flat"]}


def check_sites(profile, *filters, metrics=METRICS):
    """Flat figures show too that no function of the allocator is blamed in place of the site."""
    refused = [probe for probe in profile.json()["probes"] if probe["refused"]]
    assert not refused, refused
    for metric in metrics:
        expected = own_figures(profile, metric)
        found = flat_figures(profile, metric, *filters)
        wrong = {
            site: (n, found.get(site)) for site, n in expected.items() if found.get(site, 0) != n
        }
        assert any(expected.values()) and not wrong, f"{metric}, as (expected, found): {wrong}"
