"""The growth and savings models as a JAX user solves them: a fused exhaustive maximum plus policy sweeps.

    python3 jax_peer.py growth NK NZ [ETA] | savings NW NY | step NK NZ ETA | sweep RUNS | egm NA RUNS
                        | arellano NB NY

Prints seconds after compilation. Stops on the same error bound as bellman, so both do the same job.
`egm` solves continuous-household.json by endogenous grids, with its distribution, and gives the first mean assets.
`arellano` iterates on the values of repaying and of default until they move by 1e-8, and gives the first of the latter.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.stats import binom, norm

jax.config.update("jax_enable_x64", True)

Array = Any  # of NumPy or of JAX, traced or not


def rouwenhorst(n: int, rho: float, sigma: float) -> tuple[Array, Array]:
    p, half = (1 + rho) / 2, sigma * np.sqrt((n - 1) / (1 - rho**2))
    rows = [np.convolve(binom.pmf(range(i + 1), i, p), binom.pmf(range(n - i), n - 1 - i, 1 - p)) for i in range(n)]
    return np.exp(np.linspace(-half, half, n)), np.array(rows)


def tauchen(n: int, rho: float, sigma: float) -> tuple[Array, Array]:
    x = np.linspace(-3, 3, n) * sigma / np.sqrt(1 - rho**2)
    edges = np.r_[-np.inf, (x[1:] + x[:-1]) / 2, np.inf]
    return np.exp(x), np.diff(norm.cdf((edges - rho * x[:, None]) / sigma))


def growth(nk: int, nz: int, beta: float = 0.984, alpha: float = 0.35, delta: float = 0.01) -> tuple[Array, ...]:
    z, P = rouwenhorst(nz, 0.95, 0.005)
    steady = ((1 / beta - 1 + delta) / (alpha * z)) ** (1 / (alpha - 1))
    k = np.linspace(0.95 * steady[0], 1.05 * steady[-1], nk)
    return z[:, None] * k**alpha + (1 - delta) * k, k, P


def utility(c: Array, eta: Array) -> Array:
    return jnp.where(c > 0, -1 / c if isinstance(eta, float) and eta == 2 else c ** (1 - eta) / (1 - eta), -jnp.inf)


def greedy(V: Array, cash: Array, grid: Array, P: Array, beta: Array, eta: Array) -> Array:
    return jnp.argmax(utility(cash[:, :, None] - grid, eta) + beta * (P @ V)[:, None, :], axis=2)


def solve(cash: Array, grid: Array, P: Array, beta: Array, eta: Array, tol: float = 1e-8, sweeps: int = 50) -> Array:
    def improve(state: tuple[Array, Array]) -> tuple[Array, Array]:
        V = state[0]
        policy = greedy(V, cash, grid, P, beta, eta)
        reward = utility(cash - grid[policy], eta)

        def sweep(_: int, v: Array) -> Array:
            return reward + beta * jnp.take_along_axis(P @ v, policy, axis=1)

        change = sweep(0, V) - V
        lo, hi, factor = change.min(), change.max(), beta / (1 - beta)
        V = V + change + factor * (lo + hi) / 2
        return jax.lax.fori_loop(0, sweeps, sweep, V), factor * (hi - lo) / 2

    return jax.lax.while_loop(lambda s: s[1] > tol, improve, (jnp.zeros_like(cash), jnp.inf))[0]


def settle(step: Callable[[Array], Array], start: Array, tol: float) -> Array:
    def once(state: tuple[Array, Array]) -> tuple[Array, Array]:
        fresh = step(state[0])
        return fresh, jnp.abs(fresh - state[0]).max()

    return jax.lax.while_loop(lambda state: state[1] > tol, once, (start, jnp.inf))[0]


def mean_assets(a: Array, z: Array, P: Array, beta: Array, gamma: Array, r: float = 0.03) -> Array:
    cash = (1 + r) * a + z[:, None]

    def step(saved: Array) -> Array:
        c = (beta * (1 + r) * P @ (cash - saved) ** -gamma) ** (-1 / gamma)
        return jax.vmap(jnp.interp, (0, 0, None))(cash, c + a, a)

    saved = settle(step, jnp.zeros_like(cash), 1e-8)
    low = jnp.clip(jnp.searchsorted(a, saved) - 1, 0, len(a) - 2)
    up, row = (saved - a[low]) / (a[low + 1] - a[low]), jnp.arange(len(z))[:, None]

    def push(mass: Array) -> Array:
        return P.T @ jnp.zeros_like(mass).at[row, low].add(mass * (1 - up)).at[row, low + 1].add(mass * up)

    return (settle(push, jnp.full_like(cash, 1 / cash.size), 1e-12) * a).sum()


def default_values(b: Array, y: Array, P: Array, beta: float = 0.953, r: float = 0.017, back: float = 0.282) -> Array:
    """The last column of the iterate is the value of default."""

    def step(V: Array) -> Array:
        repaid, excluded = V[:, :-1], V[:, -1:]
        borrowed = b * (P @ (repaid >= excluded)) / (1 + r)
        W = beta * P @ jnp.maximum(repaid, excluded)
        c = y[:, None, None] + b[:, None] - borrowed[:, None, :]
        outside = utility(jnp.minimum(y, 0.969 * y.mean()), 2.0) + back * W[:, len(b) // 2]
        outside += (1 - back) * beta * P @ excluded[:, 0]
        return jnp.column_stack([(utility(c, 2.0) + W[:, None, :]).max(axis=2), outside])

    return settle(step, jnp.zeros((len(y), len(b) + 1)), 1e-8)[:, -1]


def timed(function: Callable[..., Array], *arrays: Array) -> None:
    function, arrays, seconds = jax.jit(function), jax.device_put(arrays), []
    for _ in range(3):
        start = time.perf_counter()
        result = function(*arrays).block_until_ready()
        seconds.append(time.perf_counter() - start)
    timing = f"{min(seconds[1:]):.4f} s (first call {seconds[0]:.2f} s)"
    print(*sys.argv[1:], timing, f"first value {result.ravel()[0]:.10f}")


def main(kind: str, *numbers: str) -> None:
    sizes = [int(x) for x in numbers[:2]]
    eta = float(numbers[2]) if len(numbers) > 2 else 2.0
    if kind == "growth":
        timed(lambda m, k, P: solve(m, k, P, 0.984, eta), *growth(sizes[0], sizes[1]))
    elif kind == "step":
        model = growth(sizes[0], sizes[1])
        timed(lambda V, m, k, P: greedy(V, m, k, P, 0.984, eta), np.log(model[0]), *model)
    elif kind == "savings":
        (y, P), w = tauchen(sizes[1], 0.9, 0.1), np.linspace(0.01, 5, sizes[0])
        timed(lambda m, k, P: solve(m, k, P, 0.98, eta), 1.01 * w + y[:, None], w, P)
    elif kind == "arellano":
        timed(default_values, np.linspace(-0.45, 0.45, sizes[0]), *tauchen(sizes[1], 0.945, 0.025))
    elif kind == "egm":
        side, a = round(sizes[1] ** 0.5), 80 * np.linspace(0, 1, sizes[0]) ** 2
        betas, etas = (x.ravel() for x in np.meshgrid(np.linspace(0.93, 0.96, side), np.linspace(1.5, 5, side)))
        timed(jax.vmap(mean_assets, (None, None, None, 0, 0)), a, *rouwenhorst(7, 0.9, 0.087), betas, etas)
    else:
        side = round(sizes[0] ** 0.5)
        betas, etas = (x.ravel() for x in np.meshgrid(np.linspace(0.95, 0.99, side), np.linspace(1.5, 5, side)))
        models = [np.array(x) for x in zip(*(growth(1024, 7, beta) for beta in betas), strict=True)]
        timed(jax.vmap(solve), *models, betas, etas)


if __name__ == "__main__":
    main(*sys.argv[1:])
