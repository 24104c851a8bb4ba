"""Prints the table of docs/performance.md. Arguments pick measures, or the groups `targets` and `growth`."""

import sys
import time
from statistics import median, quantiles

import webhook_load
from rig import FILES, benchmark_rig, cpu_seconds, pss_megabytes, wait_until

SAMPLES = 5
IDLE_SECONDS = 6
TASK = "Add a note"


def at_most(measure, value, target, unit, remark=""):
    return measure, f"{_figure(value)} {unit}{remark}", f"≤ {target:g} {unit}", value <= target


def grows(measure, values, unit, most=10):
    usual, large = values
    figures = f"{_figure(usual)} and {_figure(large)} {unit}: {large / usual:.1f} times"
    return measure, figures, f"≤ {most} times", large / usual <= most


def _figure(value):
    return f"{float(f'{value:.3g}'):,g}"


def help():
    with benchmark_rig() as rig:
        seconds = median(rig.command("--help").seconds for _ in range(SAMPLES))
    yield at_most("`zerowright --help`", seconds, 0.3, "s")


def run():
    with benchmark_rig() as rig:
        clone = rig.clone()
        first, *later = [rig.command("run", TASK, cwd=clone) for _ in range(1 + SAMPLES)]
        log = "".join(text for (text,) in rig.sql("SELECT text FROM logs ORDER BY seq"))
    clocks = [float(line.split()[1]) for line in log.splitlines() if line.startswith("clock ")]
    handovers = [start - end for end, start in zip(clocks[::2], clocks[1::2], strict=True)]
    cpu = f" ({_figure(median(cost.cpu_seconds for cost in later))} s of CPU)"
    yield at_most("`zerowright run`, whole process", median(cost.seconds for cost in later), 2, "s", cpu)
    yield at_most("The same, the first time in a new home", first.seconds, 2, "s")
    yield at_most("One agent's exit to the next one's start, with a check", median(handovers), 0.25, "s")


def label():
    def seconds_to_answer(repo):
        issue = repo.open_issue(TASK)
        started = time.monotonic()
        issue.label("zero")
        wait_until(lambda: issue.reactions)
        reacted = time.monotonic() - started
        wait_until(lambda: repo.pulls)
        return reacted, time.monotonic() - started

    with benchmark_rig() as rig:
        repositories, samples = rig.repositories(SAMPLES), []
        with rig.serve():
            for repo in repositories:
                samples.append(seconds_to_answer(repo))
                rig.wait_for_verified(len(samples))
    reactions, pulls = zip(*samples, strict=True)
    yield at_most("Label delivered to reaction", median(reactions), 0.5, "s")
    yield at_most("Label delivered to pull request", median(pulls), 3, "s")


def intake():
    with benchmark_rig() as rig:
        rig.repositories(1)[0].open_issue(TASK).label("zero")
        payload = rig.github.deliveries[-1].payload
        with rig.serve("--no-worker"):
            webhook_load.post(rig, "issues", payload, 160, "stored")
            bare, _ = webhook_load.post(rig, "star", payload, 3000, "ignored")
            durable, waits = webhook_load.post(rig, "issues", payload, 1500, "stored")
            assert rig.sql("SELECT count(*) FROM deliveries") == [(160 + 1500,)]
    figures = f"{durable / bare:.2f} ({durable:,.0f} of {bare:,.0f} a second)"
    yield "Durable intake, as a share of storing nothing", figures, "≥ 0.25", durable / bare >= 0.25
    yield at_most("Durable intake, 99th percentile", quantiles(waits, n=100)[-1] * 1000, 100, "ms")


def idle():
    with benchmark_rig() as rig, rig.serve() as server:
        time.sleep(2)
        before = cpu_seconds(server.pid)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(server.pid) - before) / IDLE_SECONDS
        yield at_most("Idle `serve`, memory (PSS) of all processes", pss_megabytes(server.pid), 300, "MB")
        yield at_most("Idle `serve`, share of a core", share * 100, 3, "%")


def files():
    def seconds(count):
        sources = {f"src/{number // 100}/{number}.txt": f"File {number}\n" for number in range(count)}
        with benchmark_rig() as rig:
            return rig.command("run", TASK, cwd=rig.clone(FILES | sources)).seconds

    yield grows("A first run on 5,000 and 50,000 files", map(seconds, (5_000, 50_000)), "s")


def crowd():
    def seconds(count):
        with benchmark_rig() as rig:
            rig.configure(concurrency=count)
            issues = [repo.open_issue(TASK) for repo in rig.repositories(count)]
            with rig.serve():
                started = time.monotonic()
                for issue in issues:
                    issue.label("zero")
                rig.wait_for_verified(count)
                return time.monotonic() - started

    yield grows("5 and 50 runs at once, until the last has ended", map(seconds, (5, 50)), "s")


def stored():
    def seconds(count):
        with benchmark_rig() as rig:
            clone = rig.clone()
            rig.command("run", TASK, cwd=clone)
            _copy_rows(rig, "runs", count, id="id || n", lane="lane || n")
            _copy_rows(rig, "steps", count, run="run || n")
            _copy_rows(rig, "logs", count, run="run || n")
            _copy_rows(rig, "bundles", count, run="run || n")
            return rig.command("run", TASK, cwd=clone).seconds, rig.command("list").seconds

    running, listing = zip(*map(seconds, (1_000, 10_000)), strict=True)
    yield grows("A run beside 1,000 and 10,000 stored ones", running, "s", most=1.5)
    yield grows("`zerowright list` with as many", listing, "s", most=1.5)


def _copy_rows(rig, table, count, **changed):
    columns = [name for _, name, *_ in rig.sql(f"PRAGMA table_info({table})")]
    values = ", ".join(({"seq": "NULL"} | changed).get(name, f'"{name}"') for name in columns)
    rig.sql(
        f"WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < {count}) "
        f"INSERT INTO {table} SELECT {values} FROM copies, {table}"
    )


def output():
    def cost(size):
        with benchmark_rig() as rig:
            rig.configure(output_bytes=size)
            spent = rig.command("run", TASK, cwd=rig.clone())
            assert rig.sql("SELECT sum(length(text)) FROM logs")[0][0] >= size
            return spent

    costs = [cost(10_000_000), cost(100_000_000)]
    yield grows("A run with 10 and 100 MB of agent output", [each.seconds for each in costs], "s")
    yield grows("Its peak memory", [each.peak_megabytes for each in costs], "MB", most=1.5)


GROUPS = {"targets": [run, label, intake, idle, help], "growth": [files, crowd, stored, output]}
CHOICES = GROUPS | {measure.__name__: [measure] for group in GROUPS.values() for measure in group}


def main(names):
    if unknown := [name for name in names if name not in CHOICES]:
        sys.exit(f"There is no measure `{unknown[0]}`. Choose from: {', '.join(CHOICES)}.")
    print("| Measure | Measured | Target | Holds |\n|---|---|---|---|")
    for measure in (measure for name in names or GROUPS for measure in CHOICES[name]):
        for *cells, holds in measure():
            print("|", " | ".join([*cells, "yes" if holds else "**no**"]), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
