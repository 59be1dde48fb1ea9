"""Times sequence-jacobian (SSJ) and HARK, each by its fastest route and at its own tolerances.

    python3 python_peers.py aiyagari | two-asset | buffer | portfolio | krusell-smith | hank | two-asset-jacobian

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
from sequence_jacobian.examples import hank as one
from sequence_jacobian.examples import krusell_smith as ks
from sequence_jacobian.examples import two_asset as two

PERIODS = 300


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


def two_asset(inputs: tuple[str, ...] = ()) -> None:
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

    def work() -> None:
        state = house.steady_state(given)
        if inputs:
            house.jacobian(state, inputs, ["A", "B", "C"], PERIODS)

    timed(work)


def two_asset_jacobian() -> None:
    two_asset(("rb", "w"))


def krusell_smith() -> None:
    """The steady state, the household's Jacobians and the nonlinear path."""
    house = ks.hh.add_hetinputs([ks.income])
    static = sj.create_model([house, ks.firm_ss, ks.mkt_clearing])
    dynamic = sj.create_model([house, ks.firm, ks.mkt_clearing])
    income, chain, assets = ks.make_grids(0.966, 0.5, 7, 200, 500)
    given = {"alpha": 0.11, "delta": 0.025, "eis": 1.0, "r": 0.01, "Y": 1.0, "L": 1.0}
    given |= {"e_grid": income, "Pi": chain, "a_grid": assets}

    def work() -> None:
        state = static.solve_steady_state(given, {"beta": (0.97, 0.989)}, {"asset_mkt": 0.0}, solver="brentq")
        known = {"hh": house.jacobian(state, ["r", "w"], ["A", "C"], PERIODS)}
        shock = {"Z": state["Z"] * 0.01 * 0.8 ** np.arange(PERIODS)}
        dynamic.solve_impulse_nonlinear(state, ["K"], ["asset_mkt"], shock, Js=known, verbose=False)

    timed(work)


def hank() -> None:
    """The steady state, the household's Jacobians and the linear response."""
    house = one.hh.add_hetinputs([one.make_grids, one.wages, one.transfers]).add_hetoutputs([one.labor_supply])
    common = [house, one.firm, one.monetary, one.fiscal, one.mkt_clearing]
    static, dynamic = sj.create_model([*common, one.nkpc_ss]), sj.create_model([*common, one.nkpc])
    given = {"eis": 0.5, "frisch": 0.5, "nS": 7, "rho_s": 0.966, "sigma_s": 0.5, "nA": 500, "amax": 150}
    given |= {"B": 5.6, "Y": 1.0, "Z": 1.0, "pi": 0.0, "mu": 1.2, "kappa": 0.1, "phi": 1.5, "rstar": 0.005}
    markets = ["asset_mkt", "labor_mkt"]

    def work() -> None:
        guess = {"beta": 0.986, "vphi": 0.8}
        state = dynamic.steady_state(
            static.solve_steady_state(given, guess, markets, solver="broyden_custom", ttol=1e-8)
        )
        known = {"hh": house.jacobian(state, ["r", "w", "Div", "Tax"], ["A", "C", "N", "NE"], PERIODS)}
        response = dynamic.solve_jacobian(
            state, ["pi", "w", "Y"], ["nkpc_res", *markets], ["rstar"], T=PERIODS, Js=known
        )
        response.apply({"rstar": -0.0025 * 0.61 ** np.arange(PERIODS)})

    timed(work)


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
