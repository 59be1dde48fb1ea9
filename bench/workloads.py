"""Times bellman beside its baselines, checks every answer, and prints medians and ratios.

Needs h5py and xarray; and JAX with SciPy, sequence-jacobian and HARK for the peers' rows.
The GPU suite needs 36 GB on the card.
"""

import argparse
import csv
import importlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from timing import ROOT, Bellman, Timing, jax_peer, python_peer

PUBLISHED = "tests/data/published"
TEXTBOOK = "--method vfi --search exhaustive"
GPU = "--backend gpu"
LIFE_CYCLE = Path("tests/data/figures/estimate-life-cycle.json")


def growth(nk: int, nz: int) -> str:
    return f"params.json --set nk={nk} --set nz={nz}"


GROWTH_SWEEP = f"sweep {growth(1024, 7)} --vary beta=0.95:0.99:100 --vary eta=1.5:5:100 {GPU}"


def require_near(got: float, want: float, within: float) -> None:
    if not abs(got - want) <= within:
        raise RuntimeError(f"wrong answer: {got!r} is not within {within} of {want!r}")


def row(name: str, ours: Timing, baseline: str = "", ratio: float | None = None) -> None:
    against = f"{ratio:10.1f} x {baseline}" if ratio else ""
    relative = f"  ({ours.relative[0]:.2f} and {ours.relative[1]:.2f} of --against)" if ours.relative else ""
    units = f"  ({ours.process / ours.unit:.2f} units of {ours.unit * 1e3:.0f} ms)" if ours.unit else ""
    print(f"{name:44}{ours.solve * 1e3:11.2f}{ours.process * 1e3:13.1f}{against}{relative}{units}", flush=True)


def beside_jax(bellman: Bellman, name: str, ours: Timing, arguments: str, value: float | None = None) -> None:
    peer = jax_peer(arguments) if bellman.peer else None
    if peer and value is not None:
        require_near(value, peer[1], 2e-8)
    row(name, ours, f"JAX ({peer[0] * 1e3:.1f} ms)" if peer else "", peer[0] / ours.solve if peer else None)


def exhaustive_step(bellman: Bellman, model: str, steps: int) -> Timing:
    """One step's share of a few, setting up included."""
    timing = bellman.median(f"solve {model} {GPU} {TEXTBOOK} --max-iterations {steps}", expect=3)
    return Timing(timing.solve / steps, timing.process, timing.summary, timing.relative)


def gpu_growth(bellman: Bellman) -> None:
    ours = bellman.median(f"solve params.json {GPU}")
    require_near(bellman.first("value"), -18.44772931, 2e-8)
    beside_jax(bellman, "params.json", ours, "growth 65536 4", bellman.first("value"))
    row("the same as a model file", bellman.median(f"solve models/growth.json {GPU}"))
    require_near(bellman.first("value"), -18.44772931, 2e-8)


def gpu_large(bellman: Bellman) -> None:
    """The largest result is not written, so its mean value is held against the smaller one's."""
    bellman.once(f"solve {growth(1 << 20, 32)} {GPU}")
    require_near(bellman.first("value"), -19.22350498, 2e-8)
    mean = bellman.read("value").mean()
    for nk in (1 << 20, 1 << 25):
        ours = bellman.median(f"solve {growth(nk, 32)} {GPU}", write=False)
        row(f"growth {nk:,} x 32, {ours.summary['gpu_peak_bytes'] / nk / 32:.1f} bytes a state", ours)
    bellman.once(f"sweep {growth(1 << 25, 32)} --vary eta=2 {GPU}")
    require_near(bellman.first("stat_value_mean"), mean, 1e-6)


def gpu_sweep(bellman: Bellman) -> None:
    ours = bellman.median(GROWTH_SWEEP)
    require_near(bellman.read("error_bound").max(), 0, 1e-8)
    last = bellman.read("stat_value_mean")[-1]
    bellman.once(f"solve {growth(1024, 7)} --set beta=0.99 --set eta=5 --backend cpu")
    require_near(last, bellman.read("value").mean(), 2e-8)
    peer = jax_peer("sweep 400") if bellman.peer else None
    row("10,000 runs of growth 1,024 x 7", ours, "JAX (400 runs, scaled)", peer[0] * 25 / ours.solve if peer else None)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    row("the same with two host cores", bellman.median(GROWTH_SWEEP))
    os.sched_setaffinity(0, cores)


def gpu_gallery(bellman: Bellman) -> None:
    for name, model, dataset in (
        ("overlapping generations, 60 x 5 x 400", "olg.json", "r"),
        ("a fixed cost, 16,000 x 9", "investment.json --set nk=16000", "value"),
    ):
        ours, answer = bellman.median(f"solve models/{model} {GPU}"), bellman.read(dataset)
        bellman.once(f"solve models/{model} --backend cpu")
        require_near(abs(answer - bellman.read(dataset)).max(), 0, 2e-8)
        row(name, ours)


def gpu_first_runs(bellman: Bellman) -> None:
    for name, command in (("params.json", f"solve params.json {GPU}"), ("the 10,000 runs", GROWTH_SWEEP)):
        row(f"{name}, with no kernel cached", replace(bellman, cold=True).median(command))


def gpu_steps(bellman: Bellman) -> None:
    for eta in (2, 1.5):
        model = f"{growth(16384, 16)} --set eta={eta}"
        ours = exhaustive_step(bellman, model, 20)
        value = bellman.first("value")
        bellman.once(f"solve {model} --backend cpu --method vfi --max-iterations 20", expect=3)
        require_near(value, bellman.first("value"), 1e-9)
        beside_jax(bellman, f"an exhaustive step, 16,384 x 16, eta {eta}", ours, f"step 16384 16 {eta}")


def gpu_savings(bellman: Bellman) -> None:
    ours = bellman.median(f"solve bench/savings.json {GPU}")
    beside_jax(bellman, "savings 4,096 x 100", ours, "savings 4096 100", bellman.first("value"))


def gpu_cliffs(bellman: Bellman) -> None:
    model = "tests/data/cases/model-nonmonotone.json --set na=65536"
    steps = bellman.once(f"solve {model} {GPU} --method vfi").summary["iterations"]
    textbook = bellman.read("value")
    ours = bellman.median(f"solve {model} {GPU}")
    require_near(abs(bellman.read("value") - textbook).max(), 0, 2e-8)
    baseline = steps * exhaustive_step(bellman, model, 3).solve
    row("benefit cliffs, 65,536 x 5", ours, f"textbook ({steps} steps, scaled from 3)", baseline / ours.solve)


def gpu_equilibria(bellman: Bellman) -> None:
    ours = bellman.median(f"sweep {PUBLISHED}/aiyagari.json --points {PUBLISHED}/aiyagari-table.csv {GPU}")
    with (ROOT / PUBLISHED / "aiyagari-table.csv").open() as table:
        for rate, published in zip(bellman.read("r"), csv.DictReader(table), strict=True):
            require_near(100 * rate, float(published["r_percent"]), 0.03)
    row("24 Aiyagari equilibria, 2,048 x 27", ours)


def cpu_models(bellman: Bellman) -> None:
    """Whole processes on two threads. The baseline is value iteration with the same monotone search."""
    for name, model, dataset, within in (
        ("params.json", "params.json", "value", 2e-8),
        ("params.json, eta 1.5", "params.json --set eta=1.5", "value", 2e-8),
        ("Aruoba and Fernandez-Villaverde", f"{PUBLISHED}/aruoba-fernandez-villaverde.json", "value", 2e-10),
        ("the Aiyagari equilibrium", "models/aiyagari.json", "r", 1e-6),
    ):
        command = f"solve {model} --backend cpu --threads 2"
        ours, answer = bellman.median(command), bellman.read(dataset)
        baseline = bellman.once(f"{command} --method vfi")
        require_near(abs(answer - bellman.read(dataset)).max(), 0, within)
        row(name, ours, "--method vfi", baseline.process / ours.process)


def cpu_unproved(bellman: Bellman) -> None:
    command = "solve models/investment.json --set nk=16000 --backend cpu --threads 2"
    ours, value = bellman.median(command), bellman.read("value")
    baseline = bellman.once(f"{command} --search exhaustive")
    require_near(abs(value - bellman.read("value")).max(), 0, 2e-8)
    row("a fixed cost, 16,000 x 9", ours, "--search exhaustive", baseline.process / ours.process)


def cpu_scaling(bellman: Bellman) -> None:
    command, cores = f"solve {growth(1 << 18, 32)} --backend cpu", len(os.sched_getaffinity(0))
    alone, together = bellman.once(f"{command} --threads 1", write=False), bellman.median(command, write=False)
    require_near(alone.summary["error_bound"], together.summary["error_bound"], 0)
    row(f"growth 262,144 x 32 on {cores} threads", together, "one thread", alone.process / together.process)
    small, large = (bellman.median(f"solve {growth(nk, 4)} --backend cpu") for nk in (200_000, 2_000_000))
    row("growth 2,000,000 x 4", large, "the time of a tenth the size", large.process / small.process)


def distribution(bellman: Bellman, options: str) -> None:
    """Whole processes. The baseline leaves out the aggregates, and is run by the other build if there is one."""
    model = json.loads((ROOT / "bench" / "household.json").read_text())
    ours = bellman.median(f"solve bench/household.json {options}")
    require_near(bellman.first("A"), 5.96239, 1e-5)
    del model["aggregates"]
    (bellman.folder / "values.json").write_text(json.dumps(model))
    other = replace(bellman, program=bellman.other or bellman.program, other=None)
    values = other.median(f"solve {bellman.folder / 'values.json'} {options}")
    row("a distribution on 100,000 x 7", ours, "the time of the values alone", ours.process / values.process)


def cpu_distribution(bellman: Bellman) -> None:
    distribution(bellman, "--backend cpu --threads 2")


def gpu_distribution(bellman: Bellman) -> None:
    distribution(bellman, GPU)


def law_of_motion(bellman: Bellman, options: str) -> None:
    """The baseline has a shock of as many nodes in the law's place, and is run by the other build if there is one."""
    model = json.loads((ROOT / "bench" / "law.json").read_text())
    bellman.once(f"solve bench/law.json {options} --method vfi")
    plain = bellman.read("value")
    ours = replace(bellman, other=None).median(f"solve bench/law.json {options}")
    require_near(abs(bellman.read("value") - plain).max(), 0, 2e-8)
    del model["states"]["h"]
    model["shocks"]["h"] = {"process": "rouwenhorst", "n": "nh", "rho": 0.9, "sd": 0.1, "exp": True}
    (bellman.folder / "shock.json").write_text(json.dumps(model))
    other = replace(bellman, program=bellman.other or bellman.program, other=None)
    shock = other.median(f"solve {bellman.folder / 'shock.json'} {options}")
    baseline = f"the solve with a shock instead ({ours.process / shock.process:.1f} x its process)"
    row("a law of motion, 1,000 x 7 x 30", ours, baseline, ours.solve / shock.solve)


def cpu_law(bellman: Bellman) -> None:
    law_of_motion(bellman, "--backend cpu --threads 2")


def gpu_law(bellman: Bellman) -> None:
    law_of_motion(bellman, GPU)


def cpu_continuous(bellman: Bellman) -> None:
    for name, options, peer, tool in (
        ("aiyagari", "--set na=1000", "aiyagari", "sequence-jacobian"),
        ("hark-buffer", "", "buffer", "HARK"),
        ("hark-portfolio", "", "portfolio", "HARK"),
        ("two-asset", "", "two-asset", "sequence-jacobian"),
    ):
        path = ROOT / "tests" / "data" / "figures" / f"continuous-{name}.json"
        ours = bellman.median(f"solve {path.relative_to(ROOT)} {options} --backend cpu --threads 2")
        for figure in json.loads(path.with_suffix(".expect").read_text())["runs"][0]["figures"]:
            if not (options and "index" in figure):
                got = bellman.read(figure["dataset"])[tuple(figure.get("index", ()))]
                require_near(got, figure["value"], figure["within"])
        seconds = python_peer(peer) if bellman.peer else None
        baseline = f"{tool} ({seconds * 1e3:.0f} ms; {seconds / ours.solve:.1f} x by the solve)" if seconds else ""
        row(f"continuous {name}", ours, baseline, seconds / ours.process if seconds else None)


def gpu_continuous(bellman: Bellman) -> None:
    command = f"sweep bench/continuous-household.json --vary beta=0.93:0.96:100 --vary gamma=1.5:5:100 {GPU}"
    ours = bellman.median(command)
    peer = jax_peer("egm 200 10000") if bellman.peer else None
    if peer:
        require_near(bellman.first("A"), peer[1], 2e-3)
    baseline = f"JAX ({peer[0] * 1e3:.0f} ms)" if peer else ""
    row("10,000 continuous households, 200 x 7", ours, baseline, peer[0] / ours.solve if peer else None)
    row("the same with no kernel cached", replace(bellman, cold=True).median(command))


def default_model(bellman: Bellman) -> str:
    model = json.loads((ROOT / PUBLISHED / "arellano.json").read_text())
    del model["aggregates"], model["moments"]
    (bellman.folder / "arellano.json").write_text(json.dumps(model))
    return f"solve {bellman.folder / 'arellano.json'}"


def cpu_future(bellman: Bellman) -> None:
    """Arellano's grid has two solutions, whose values differ by less than 1e-3 where they are checked."""
    command = f"{default_model(bellman)} --backend cpu --threads 2"
    ours = bellman.median(command)
    require_near(bellman.read("value")[25, 125, 0], -21.31185529, 1e-3)
    baseline = bellman.once(f"{command} --method vfi")
    require_near(bellman.read("value")[25, 125, 0], -21.31185529, 2e-8)
    row("Arellano, 251 x 51", ours, "--method vfi", baseline.process / ours.process)
    for name in ("long-debt", "epstein-zin", "bus-engines"):
        command = f"solve models/{name}.json --backend cpu --threads 2"
        ours, answer = bellman.median(command), bellman.read("value")
        baseline = bellman.once(f"{command} --method vfi")
        require_near(abs(answer - bellman.read("value")).max(), 0, 2 * bellman.first("info_tol"))
        row(name, ours, "--method vfi", baseline.process / ours.process)


def gpu_future(bellman: Bellman) -> None:
    """The value of default at the lowest income is much the same in any of a grid's solutions."""
    for nb, ny in ((251, 51), (2001, 101), (8001, 201)):
        ours = bellman.median(f"{default_model(bellman)} --set nb={nb} --set ny={ny} {GPU}")
        peer = jax_peer(f"arellano {nb} {ny}") if bellman.peer else None
        if peer:
            require_near(bellman.read("value")[0, 0, 1], peer[1], 1e-3)
        baseline = f"JAX ({peer[0] * 1e3:.1f} ms)" if peer else ""
        row(f"Arellano, {nb:,} x {ny}", ours, baseline, peer[0] / ours.solve if peer else None)


def paths(bellman: Bellman, options: str) -> None:
    """Whole processes, steady state included."""
    for command, peer, dataset, index, want, within in (
        ("path path-krusell-smith.json", "krusell-smith", "K", (5,), 3.142857143 + 0.01819428474, 2e-5),
        ("path path-hank.json --linear", "hank", "inflation", (0,), 0.001725601451, 1e-6),
        ("jacobian path-two-asset.json --inputs rb,w", "two-asset-jacobian", "jacobian", (2, 1, 0, 0), 0.0438, 1e-3),
    ):
        ours = bellman.median(f"{command.replace('path-', 'tests/data/figures/path-')} {options}")
        require_near(bellman.read(dataset)[index], want, within)
        seconds = python_peer(peer) if bellman.peer else None
        baseline = f"sequence-jacobian ({seconds * 1e3:.0f} ms)" if seconds else ""
        row(command, ours, baseline, seconds / ours.process if seconds else None)


def cpu_paths(bellman: Bellman) -> None:
    paths(bellman, "--backend cpu --threads 2")


def gpu_paths(bellman: Bellman) -> None:
    paths(bellman, GPU)
    command = f"jacobian tests/data/figures/path-two-asset.json --inputs rb,w --set nb=79 --set na=299 {GPU}"
    row("the same on 79 x 299", bellman.once(command))


def estimation(bellman: Bellman, model: Path, options: str) -> Timing:
    ours = bellman.median(f"estimate {model} {options}")
    require_near(bellman.first("stat_fit"), 0, 1e-3)
    return ours


def cpu_estimate(bellman: Bellman) -> None:
    """The baseline is as many solves on two threads, one after another."""
    ours = estimation(bellman, LIFE_CYCLE, "--backend cpu --threads 2")
    points = len(bellman.read("info_tried_fit"))
    one = bellman.median(f"solve {LIFE_CYCLE} --backend cpu --threads 2", write=False)
    row("a life cycle's two parameters", ours, f"{points} solves", points * one.solve / ours.process)


def gpu_estimate(bellman: Bellman) -> None:
    model = json.loads((ROOT / LIFE_CYCLE).read_text())
    model["parameters"]["sd"], model["shocks"]["z"]["sd"] = 0.3, "sd"
    for name, low, high in (("r", 0, 0.06), ("pension", 0.3, 1), ("sd", 0.2, 0.6)):
        model["estimate"][name] = {"min": low, "max": high}
    (bellman.folder / "five.json").write_text(json.dumps(model))
    few, many = (estimation(bellman, bellman.folder / "five.json", f"{GPU} --draws {n}") for n in (256, 33024))
    row("a life cycle's five parameters", few, "1,000 points a second", 32.768 / (many.solve - few.solve))


def python_calls(bellman: Bellman) -> None:
    """What the package adds to a solve is timed apart, since it is less than the solve's own noise."""
    sys.path.insert(0, str(bellman.program.with_name("python")))
    solver = importlib.import_module("bellman").Solver("aiyagari-continuous", backend="cpu", threads=2)
    library = importlib.import_module("bellman._library").library
    solve, inside, outside = library.bellman_solve, [], []

    def timed_solve(pointer: int) -> int:
        start = time.perf_counter()
        status = int(solve(pointer))
        inside.append(time.perf_counter() - start)
        return status

    library.bellman_solve = timed_solve
    for call in range(300):
        start = time.perf_counter()
        result = solver.solve(set={"gamma": 3 + (call + 1) % 3 / 100})
        outside.append(time.perf_counter() - start - inside[-1])
    require_near(float(result.r), 0.03581, 1e-5)
    own, added = statistics.median(inside), statistics.median(outside)
    row("Solver.solve, in the library and in all", Timing(own, own + added, {}))


def auto_row(bellman: Bellman, model: str, name: str) -> None:
    *forced, auto = (bellman.median(f"solve {model} --backend {b}", False) for b in ("cpu", "gpu", "auto"))
    name = f"auto takes the {auto.summary['backend']} for {name}{', cold' if bellman.cold else ''}"
    row(name, auto, "the better back end's time", auto.process / min(f.process for f in forced))


def auto_choice(bellman: Bellman) -> None:
    for nk, nz in ((1024, 4), (65536, 4), (65536, 32), (1 << 20, 4), (1 << 18, 32), (1 << 20, 32)):
        for runner in (bellman, replace(bellman, cold=True, repeats=1))[: 1 + (nz == 32)]:
            auto_row(runner, growth(nk, nz), f"{nk:,} x {nz}")


def auto_gallery(bellman: Bellman) -> None:
    """An empty cache slows only the GPU, so a choice of the CPU that is right here is right then too."""
    for model in sorted((ROOT / "models").glob("*.json")):
        auto_row(bellman, f"models/{model.name}", model.stem)


SUITES: dict[str, list[Callable[[Bellman], None]]] = {
    "gpu": [
        gpu_growth,
        gpu_large,
        gpu_sweep,
        gpu_steps,
        gpu_savings,
        gpu_cliffs,
        gpu_equilibria,
        gpu_distribution,
        gpu_law,
        gpu_gallery,
        gpu_first_runs,
    ],
    "cpu": [cpu_models, cpu_unproved, cpu_distribution, cpu_law],
    "continuous": [cpu_continuous],
    "future": [cpu_future],
    "gpu-continuous": [gpu_continuous],
    "gpu-future": [gpu_future],
    "paths": [cpu_paths],
    "gpu-paths": [gpu_paths],
    "estimate": [cpu_estimate],
    "gpu-estimate": [gpu_estimate],
    "python": [python_calls],
    "scaling": [cpu_scaling],
    "auto": [auto_choice],
    "auto-gallery": [auto_gallery],
}
WITHOUT_A_GPU = ["cpu", "continuous", "future", "paths", "estimate", "python", "scaling"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, help="default: all that this machine can run")
    parser.add_argument("--bellman", type=Path, default=ROOT / "build" / "bellman")
    parser.add_argument("--against", type=Path, help="another build, to run by turns with this one")
    parser.add_argument("--unit", type=shlex.split, help="any command, to run by turns as a yardstick of the host")
    parser.add_argument("--no-peer", action="store_true", help="leave out the peers, which take most of the time")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    devices = subprocess.run([arguments.bellman, "devices"], capture_output=True, text=True, check=True).stdout
    print(f"{devices}\n{'workload':44}{'solve, ms':>11}{'process, ms':>13}     ratio", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        other = arguments.against and arguments.against.resolve()
        program = arguments.bellman.resolve()
        bellman = Bellman(program, Path(folder), arguments.repeats, other, not arguments.no_peer, arguments.unit)
        for suite in arguments.suites or (SUITES if "gpu 0" in devices else WITHOUT_A_GPU):
            for workload in SUITES[suite]:
                workload(bellman)


if __name__ == "__main__":
    main()
