"""Times sequence-jacobian (SSJ) and HARK, each by its fastest route and at its own tolerances.

    python3 python_peers.py aiyagari | two-asset | buffer | portfolio

Prints the median seconds after Numba has compiled the work. Needs `pip install sequence-jacobian econ-ark sympy`.
"""

import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import sequence_jacobian as sj
from scipy.optimize import brentq
from sequence_jacobian.examples import two_asset as two


def timed(work: Callable[[], Any]) -> None:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    print(median(times[1:]))


def warm_start(seed: dict[str, Any]) -> tuple[Any, Any]:
    Va, Dbeg = seed["Va"], seed["Dbeg"]  # SSJ finds its starting arrays by these names
    return Va, Dbeg


def aiyagari() -> None:
    """1,000 points. SSJ's distribution does not converge at r = 0.0415, so its bracket ends at 0.04."""
    sd = 0.087 / np.sqrt(1 - 0.9**2)
    _, weights, chain = sj.grids.markov_rouwenhorst(0.9, sd, 7)
    z = np.exp(sd * np.sqrt(6) * np.linspace(-1, 1, 7))
    fixed = {"beta": 0.96, "eis": 1 / 3, "Pi": chain, "a_grid": 80 * np.linspace(0, 1, 1000) ** 2}
    cold = sj.hetblocks.hh_sim.hh
    warm = cold.add_hetinputs([warm_start])

    def excess(r: float, seed: dict[str, Any]) -> float:
        kl = (0.36 / (r + 0.08)) ** (1 / 0.64)
        state = (warm if seed else cold).steady_state(fixed | {"r": r, "y": 0.64 * kl**0.36 * z, "seed": seed})
        seed.update(state.internals["hh"])
        return float(state["A"] - kl * weights @ z)

    timed(lambda: brentq(excess, 0, 0.04, args=({},), xtol=1e-8))


def two_asset() -> None:
    house = two.hh.add_hetinputs([two.income, two.make_grids])
    given = {
        "beta": 0.9762739,
        "chi1": 6.41642,
        "chi0": 0.25,
        "chi2": 2,
        "eis": 0.5,
        "ra": 0.0125,
        "rb": 0.0075,
        "w": 0.66,
    }
    given |= {"tax": 0.235 / 0.66, "N": 1.0, "nZ": 3, "rho_z": 0.966, "sigma_z": 0.92}
    given |= {"nK": 50, "kmax": 1, "nB": 50, "bmax": 50, "nA": 70, "amax": 4000}
    timed(lambda: house.steady_state(given))


def buffer() -> None:
    from HARK.ConsumptionSaving.ConsIndShockModel import IndShockConsumerType

    timed(IndShockConsumerType(cycles=0).solve)


def portfolio() -> None:
    """RiskyAssetConsumerType solves PortfolioConsumerType's default model twelve times sooner."""
    from HARK.ConsumptionSaving.ConsRiskyAssetModel import RiskyAssetConsumerType

    model = {
        "CRRA": 5.0,
        "DiscFac": 0.9,
        "RiskyAvg": 1.08,
        "RiskyStd": 0.18362634887,
        "aXtraNestFac": 1,
        "ShareCount": 26,
    }
    timed(RiskyAssetConsumerType(cycles=0, RiskyShareFixed=None, **model).solve)


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")]()
