"""A GLD step and a P-SDCA cycle against JAX, in single precision."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import infmf
from infmf.base.noise import white_noise
from tests.benchmarks.timing import Row, matmul_rate, peak_memory, race

LAMBDA1, LAMBDA2, ETA = 1e-2, 1e-5, 1e-5
PAPER = {"M": 200, "n": 100, "N": 150}
GENERATORS = ("threefry2x32", "rbg")


def make_problem(n, n_modes):
    rng, spectrum = np.random.default_rng(0), infmf.Spectrum.brownian(n_modes)
    x = spectrum.power(rng.standard_normal((n, n_modes)), 1.5)
    y = np.sign(x[:, 0]) + rng.standard_normal(n)
    settings = {"lambda1": LAMBDA1, "lambda2": LAMBDA2, "dtype": np.float32}
    return infmf.Problem(x, y, spectrum=spectrum, **settings)


def features(a, w, x):
    return jnp.tanh(a)[:, None] * jnp.tanh(w @ x.T)


@partial(jax.jit, static_argnames="n_steps")
def jax_gld(key, a, w, x, c, resolvent, n_steps):
    """Scheme (3), with the outer and inner weights apart so that no step slices an array."""
    gradient = jax.grad(lambda a, w: jnp.tanh(a) @ (jnp.tanh(w @ x.T) @ c), argnums=(0, 1))

    def step(state, keys):
        moved = [
            s * (p - ETA * g + (2 * ETA) ** 0.5 * jax.random.normal(k, p.shape))
            for p, g, k, s in zip(
                state, gradient(*state), keys, (resolvent[0], resolvent[1:]), strict=True
            )
        ]
        return tuple(moved), None

    return jax.lax.scan(step, (a, w), jax.random.split(key, (n_steps, 2)))[0]


@partial(jax.jit, static_argnames="n_cycles")
def jax_psdca(key, a, w, x, y, resolvent, n_cycles):
    """Cycles of 10 GLD steps and 1,000 coordinate steps, for the squared loss."""
    kappa = len(y) * LAMBDA2

    def cycle(state, keys):
        a, w, g, _ = state
        a, w = jax_gld(keys[0], a, w, x, g / kappa, resolvent, 10)
        h = features(a, w, x).T

        def coordinate(inner, i):
            g, logs = inner
            tilt = (jax.nn.softmax(logs) @ h[i] - y[i] - g[i]) / (1 + kappa)
            return (g.at[i].add(kappa * tilt), logs - tilt * h[i]), None

        order = jax.random.randint(keys[1], (1000,), 0, len(y))
        return (a, w, *jax.lax.scan(coordinate, (g, jnp.zeros_like(a)), order)[0]), None

    start = a, w, jnp.zeros_like(y), jnp.zeros_like(a)
    return jax.lax.scan(cycle, start, jax.random.split(key, (n_cycles, 2)))[0]


def with_each_generator(function, problem, theta, data, length):
    """The JAX `function`, ready to time, once with each of JAX's random generators."""
    resolvent = problem.spectrum.resolvent(LAMBDA1, ETA)
    arrays = [jnp.asarray(v) for v in (theta[:, 0], theta[:, 1:], problem.x, data, resolvent)]

    def work(key):
        return jax.block_until_ready(function(key, *arrays, length))

    return {name: partial(work, jax.random.key(0, impl=name)) for name in GENERATORS}


def gld_run(M, n, N, n_steps):
    problem = make_problem(n, N)
    theta, potential = problem.prior.sample(M, 0, np.float32), problem.potential(-problem.y)
    run = partial(infmf.GLD(ETA).run, potential, problem.prior, theta, n_steps, 0)
    return run, (problem, theta, potential.coefficients)


def psdca_run(M, n, N, n_cycles):
    problem = make_problem(n, N)
    paper = {"refresh_every": 1000, "inner_steps": 10, "min_ess": 0, "resample": False}
    settings = {"n_particles": M, "n_refreshes": n_cycles, "record_every": n_cycles, **paper}
    settings |= {"output": "last", "check": False}
    run = partial(infmf.psdca, problem, sampler=infmf.GLD(ETA), rng=0, **settings)
    return run, (problem, problem.prior.sample(M, 0, np.float32), problem.y)


def against_jax(work, ours, peers, units, flops, target, repeats):
    seconds = race({"infmf": ours, **peers}, repeats)
    best = min(GENERATORS, key=seconds.get)
    mine, theirs = seconds["infmf"] / units, seconds[best] / units
    detail = f"{1e3 * mine:.3g} ms against {1e3 * theirs:.3g} ms ({best} noise)"
    yield Row("speed", work, "JAX", theirs / mine, target, detail)
    yield Row("share", work, "matrix-product rate", flops / mine / matmul_rate(np.float32))


def growth(work, make_run, units, repeats):
    runs = {size: make_run(**{**PAPER, size: 10 * PAPER[size]}, **units)[0] for size in PAPER}
    runs["base"] = make_run(**PAPER, **units)[0]
    seconds, memory = race(runs, repeats), {name: peak_memory(run) for name, run in runs.items()}
    for size in PAPER:
        yield Row("time", work, size, seconds[size] / seconds["base"])
        yield Row("memory", work, size, memory[size] / memory["base"])


def check_peers():
    """The peers must do the same work: from one start, the outputs agree up to the noise."""
    for make_run, function, length in [(gld_run, jax_gld, 50), (psdca_run, jax_psdca, 50)]:
        run, (problem, theta, data) = make_run(*PAPER.values(), length)
        a, w, *rest = with_each_generator(function, problem, theta, data, length)["rbg"]()
        theirs = infmf.Network(np.column_stack([a, w]), rest[1] if rest else None)
        result = run()
        ours = result.network if rest else infmf.Network(result.theta)
        f, other = ours.predict(problem.x), theirs.predict(problem.x)
        assert np.mean((f - other) ** 2) < 0.1 * np.mean(f**2), function.__name__


def rows(smoke):
    check_peers()
    repeats, scale = (1, 1) if smoke else (9, 10)
    for (M, n, N), n_steps, target in [((200, 100, 150), 50, 2.0), ((2000, 1000, 150), 2, 1.5)]:
        n_steps *= scale
        run, inputs = gld_run(M, n, N, n_steps)
        peers = with_each_generator(jax_gld, *inputs, n_steps)
        work = f"one GLD step, M={M}, n={n}, N={N}"
        yield from against_jax(work, run, peers, n_steps, 4 * M * n * N, target, repeats)

    run, inputs = psdca_run(*PAPER.values(), 5 * scale)
    peers = with_each_generator(jax_psdca, *inputs, 5 * scale)
    work, flops = "a P-SDCA cycle at the paper's settings", 42 * np.prod(list(PAPER.values()))
    yield from against_jax(work, run, peers, 5 * scale, flops, 1.0, repeats)

    rng, shape = np.random.default_rng(0), (200, 151)
    noise = {
        "infmf": lambda: [white_noise(shape, rng).size for _ in range(200)],
        "numpy": lambda: [rng.standard_normal(shape, np.float32).size for _ in range(200)],
    }
    seconds = race(noise, repeats)
    detail = " against ".join(f"{1e6 * s / 200:.3g} µs" for s in seconds.values())
    work = "the noise of one GLD step, M=200, N=150"
    yield Row("speed", work, "NumPy", seconds["numpy"] / seconds["infmf"], None, detail)

    yield from growth("GLD step", gld_run, {"n_steps": 5 * scale}, repeats)
    yield from growth("P-SDCA cycle", psdca_run, {"n_cycles": scale}, repeats)
