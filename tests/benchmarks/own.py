"""What a user's own NumPy function costs, against the same function built in."""

from functools import partial

import numpy as np

import infmf
from tests.benchmarks.timing import Row, race

SIZES = [(1000, 12, 2), (1000, 200, 20), (200, 100, 150)]  # M, n, N
OWN = {
    "tanh": infmf.Activation(np.tanh, lambda u: 1 - np.tanh(u) ** 2),
    "relu": infmf.Activation(lambda u: np.maximum(u, 0), lambda u: u > 0),
    "sine": infmf.Activation(np.sin, np.cos),
}


class OwnHuber(infmf.Huber):
    """A subclass is not compiled."""


def make_problem(n, N, **settings):
    rng, spectrum = np.random.default_rng(0), infmf.Spectrum.power_law(N)
    x = rng.standard_normal((n, N))
    return infmf.Problem(x, np.sin(x[:, 0]), spectrum=spectrum, lambda1=1, lambda2=1e-3, **settings)


def cost(work, against, own, built_in, repeats):
    seconds = race({"own": own, "built in": built_in}, repeats)
    detail = " against ".join(f"{1e3 * s:.3g} ms" for s in seconds.values())
    return Row("cost", work, against, seconds["own"] / seconds["built in"], 3.0, detail)


def rows(smoke):
    repeats, n_steps = (1, 1) if smoke else (9, 20)
    for M, n, N in SIZES[:1] if smoke else SIZES:
        size = f"M={M}, n={n}, N={N}"
        shared = {"n_particles": M, "check": False, "rng": 0}
        for name, own in OWN.items():
            for dtype in ["float32"] if smoke else ["float32", "float64"]:
                problems = [make_problem(n, N, activation=a, dtype=dtype) for a in (own, name)]
                runs = [partial(infmf.pda, p, n_steps=n_steps, **shared) for p in problems]
                yield cost(f"PDA, own {name}, {dtype}, {size}", "built in", *runs, repeats)
        problems = [make_problem(n, N, loss=loss) for loss in (OwnHuber(), infmf.Huber())]
        settings = {"n_refreshes": n_steps, "min_ess": 0, **shared}
        runs = [partial(infmf.psdca, p, **settings) for p in problems]
        yield cost(f"P-SDCA, own Huber loss, float64, {size}", "built in", *runs, repeats)
