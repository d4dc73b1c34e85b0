"""Mean-field Langevin dynamics in JAX: the squared loss, tanh neurons, single precision."""

import itertools
import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from tests.benchmarks.gld import GENERATORS
from tests.benchmarks.timing import race

BLOCK = 50  # steps of one compiled call


@jax.jit
def block(state, x, y, moves):
    """The state after `BLOCK` steps, and the mean of their predictions, which comes for free."""

    def step(weights, keys):
        f, pull_back = jax.vjp(lambda a, w: jnp.tanh(a) @ jnp.tanh(w @ x.T) / len(a), *weights)
        gradients = pull_back((f - y) * len(weights[0]) / len(y))
        moved = [
            keep * part - drift * gradient + noise * jax.random.normal(key, part.shape)
            for part, gradient, key, (keep, drift, noise) in zip(
                weights, gradients, keys, (moves[:, 0], moves[:, 1:]), strict=True
            )
        ]
        return tuple(moved), f

    key, used = jax.random.split(state[0])
    weights, predictions = jax.lax.scan(step, state[1], jax.random.split(used, (BLOCK, 2)))
    return (key, weights), predictions.mean(axis=0)


def start(problem, n_particles, generator, seed):
    theta = jnp.asarray(problem.prior.sample(n_particles, seed), "float32")
    return jax.random.key(seed, impl=generator), (theta[:, 0], theta[:, 1:])


def compiled(problem, step, preconditioned):
    """`block` as a function of the state. The prior's part of a step is integrated exactly.

    With the prior as preconditioner all modes relax at one pace. Without it, as in the paper's
    dynamics, each relaxes at one over its variance.
    """
    variance = problem.prior.variance
    forget = -np.expm1(-step / (np.ones_like(variance) if preconditioned else variance))
    moves = (
        1 - forget,
        forget * variance / problem.lambda2,
        np.sqrt(forget * (2 - forget) * variance),
    )
    arrays = [jnp.asarray(part, "float32") for part in (problem.x, problem.y, np.array(moves))]
    return lambda state: jax.block_until_ready(block(state, *arrays))


def fastest_generator(problem, n_particles):
    """It also compiles `block` for this problem."""
    advance = compiled(problem, problem.lambda2, True)
    calls = {name: partial(advance, start(problem, n_particles, name, 0)) for name in GENERATORS}
    seconds = race(calls, repeats=3)
    return min(seconds, key=seconds.get)


def trace(problem, n_particles, step, preconditioned, generator, seed):
    """After each block, the CPU seconds so far and the mean prediction of the second half."""
    advance = compiled(problem, step, preconditioned)
    state = start(problem, n_particles, generator, seed)
    seconds, sums = 0.0, [np.zeros(problem.n)]
    for done in itertools.count(1):
        before = time.process_time()
        state, mean = advance(state)
        seconds += time.process_time() - before
        sums.append(sums[-1] + np.asarray(mean))
        yield seconds, (sums[-1] - sums[done // 2]) / (done - done // 2)
