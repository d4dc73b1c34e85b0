"""Time to a fixed error in a Gibbs expectation, against BlackJAX, in single precision.

Every sampler is adapted first, off the clock. Each of its independent chains then averages the
outputs of a neuron at eight inputs. The spread of those averages gives the squared error of
their mean, and that times the seconds is the time to any fixed error, up to a common factor.
"""

import time
from dataclasses import replace
from functools import partial

import blackjax
import jax
import jax.numpy as jnp
import numpy as np

import infmf
from infmf.experiments.acceptance import fitted_measure
from infmf.model.potential import NetworkPotential
from infmf.space.kernels import GramCoordinates
from tests.benchmarks.timing import Row, matmul_rate

N_OUTPUTS = 8


def timed(work):
    start = time.process_time()
    means = np.asarray(work(), float)
    return means, time.process_time() - start


def inf_mala(x, c, prior, n_chains, n_steps):
    """The means of each chain, and the seconds that they took."""
    rng, target = np.random.default_rng(0), (NetworkPotential(x, c, "tanh"), prior)
    theta, _, sampler = infmf.InfMALA().run(*target, prior.sample(n_chains, rng, x.dtype), 200, rng)
    sampler = replace(sampler, adapt=False)

    def work():
        total, inputs = np.zeros((n_chains, N_OUTPUTS)), x[:N_OUTPUTS].T.copy()

        def add(theta):
            total[:] += np.tanh(theta[:, :1]) * np.tanh(theta[:, 1:] @ inputs)

        sampler.run(*target, theta, n_steps, rng, observe=add)
        return total / n_steps

    return timed(work)


def inf_mala_from_gram(x, c, prior, n_chains, n_steps):
    """The same in the at most n + 1 coordinates that the inputs see, with their set-up timed."""
    whitened = x * prior.std[1:]
    train, set_up = timed(lambda: GramCoordinates(whitened @ whitened.T).train)
    reduced = infmf.GaussianMeasure(np.append(prior.variance[0], np.ones(train.shape[1])))
    means, seconds = inf_mala(train.astype(x.dtype), c, reduced, n_chains, n_steps)
    return means, seconds + set_up


class Whitened:
    """The same measure for BlackJAX, in coordinates where the prior is standard normal."""

    def __init__(self, x, c, prior):
        self.x, self.c, self.scale = jnp.asarray(x * prior.std[1:]), jnp.asarray(c), prior.std[0]

    def outputs(self, z, n):
        return jnp.tanh(self.scale * z[0]) * jnp.tanh(self.x[:n] @ z[1:])

    def log_density(self, z):
        return -self.outputs(z, len(self.x)) @ self.c - z @ z / 2

    def start(self, n_chains):
        return jax.random.normal(jax.random.key(0), (n_chains, self.x.shape[1] + 1))

    def means(self, algorithm, positions, n_warm, n_steps):
        def chain(key, state, n_steps):
            def step(state, key):
                state = algorithm.step(key, state)[0]
                return state, self.outputs(state.position, N_OUTPUTS)

            state, outputs = jax.lax.scan(step, state, jax.random.split(key, n_steps))
            return state, outputs.mean(axis=0)

        run = jax.jit(jax.vmap(partial(chain, n_steps=n_steps)))
        warm = jax.jit(jax.vmap(partial(chain, n_steps=n_warm)))
        keys = jax.random.split(jax.random.key(1), (2, len(positions)))
        states = jax.block_until_ready(warm(keys[0], jax.vmap(algorithm.init)(positions))[0])
        compiled = run.lower(keys[1], states).compile()
        return timed(lambda: compiled(keys[1], states)[1])


def blackjax_mala(x, c, prior, n_chains, n_steps):
    """MALA, with its step adapted to the acceptance of 0.574 that is optimal for it."""
    target = Whitened(x, c, prior)

    def adapt(carry, keys):
        states, size = carry
        states, info = jax.vmap(blackjax.mala(target.log_density, size).step)(keys, states)
        return (states, size * jnp.exp(0.5 * (info.acceptance_rate.mean() - 0.574))), None

    states = jax.vmap(blackjax.mala(target.log_density, 0.1).init)(target.start(n_chains))
    keys = jax.random.split(jax.random.key(2), (min(200, n_steps), n_chains))
    states, size = jax.lax.scan(adapt, (states, jnp.float32(0.1)), keys)[0]
    return target.means(blackjax.mala(target.log_density, size), states.position, 100, n_steps)


def blackjax_nuts(x, c, prior, n_chains, n_steps):
    """NUTS, with the step size and diagonal mass matrix of BlackJAX's window adaptation."""
    target = Whitened(x, c, prior)
    positions = target.start(n_chains)
    adaptation = blackjax.window_adaptation(blackjax.nuts, target.log_density)
    (_, parameters), _ = adaptation.run(jax.random.key(3), positions[0], 1000)
    return target.means(blackjax.nuts(target.log_density, **parameters), positions, 15, n_steps)


def rows(smoke):
    for n_modes, target in [(150, 3.0), (4096, 10.0)][: 1 if smoke else 2]:
        problem, dual = fitted_measure(n_modes)
        measure = problem.x, problem.potential(dual).coefficients, problem.prior
        chains, steps = (32, 200) if smoke else (256, 400 if n_modes > 1000 else 3000)
        runs = {
            "∞-MALA": inf_mala(*measure, chains, steps),
            "∞-MALA from the Gram matrix": inf_mala_from_gram(*measure, chains, max(steps, 2000)),
            "MALA": blackjax_mala(*measure, chains, steps),
            "NUTS": blackjax_nuts(*measure, max(32, chains // 4), steps // 10),
        }
        mean = {name: means.mean(axis=0) for name, (means, _) in runs.items()}
        error = {name: means.var(axis=0, ddof=1) / len(means) for name, (means, _) in runs.items()}
        for name in runs:  # a fast sampler of the wrong measure would not count
            assert np.all((mean[name] - mean["NUTS"]) ** 2 <= 25 * (error[name] + error["NUTS"]))
        cost = {name: error[name].mean() * seconds / 1e-6 for name, (_, seconds) in runs.items()}
        best = min(["MALA", "NUTS"], key=cost.get)
        for name in ("∞-MALA", "∞-MALA from the Gram matrix"):
            detail = f"{cost[name]:.3g} s to an error of 0.001; "
            detail += f"MALA {cost['MALA']:.3g} s, NUTS {cost['NUTS']:.3g} s"
            work = f"a Gibbs expectation, N={n_modes}, {name}"
            yield Row("speed", work, f"BlackJAX {best}", cost[best] / cost[name], target, detail)
        rate = 4 * chains * problem.n * n_modes * steps / runs["∞-MALA"][1]
        work = f"one ∞-MALA step, M={chains}, n={problem.n}, N={n_modes}"
        yield Row("share", work, "matrix-product rate", rate / matmul_rate(np.float32))
