"""Seeded problems whose optimum is known independently of the trainers.

`PROBLEMS[name]()` makes one, and `optimum(problem)` solves it.
"""

from functools import partial

import numpy as np

import infmf
from infmf.experiments.figure_one import experiment_data, experiment_problem
from infmf.experiments.small_problem import small_problem, two_valleys
from infmf.model.activations import ACTIVATIONS
from infmf.model.losses import LOSSES

# The three lengths share no factor, so that counting through them mixes the settings.
LOSS_NAMES = tuple(LOSSES)
ACTIVATION_NAMES = tuple(ACTIVATIONS)
LAMBDA2S = (1e-1, 3e-2, 1e-2, 1e-3, 3e-4, 1e-4, 3e-5)
REGRESSION = ("squared", "huber")
# Too cold for the quadrature.
UNRESOLVED = {6, 12, 13, 19, 20, 26, 27, 34, 41, 62}
SEEDS = [seed for seed in range(70) if seed not in UNRESOLVED]
N_TEACHERS = 4
TOLERANCES = {1: 5e-5, 2: 1e-3}  # of the quadrature, by the number of modes


def drawn_problem(seed):
    """Two or three parameters, and labels that follow one neuron or a wave.

    No single neuron fits a wave, so its cold optimum tends to lie in several valleys.
    """
    rng = np.random.default_rng([seed, 11])
    loss = LOSS_NAMES[seed % len(LOSS_NAMES)]
    n_modes = rng.integers(1, 3)
    x = rng.standard_normal((rng.integers(8, 25), n_modes))
    direction = rng.standard_normal(n_modes)
    along = x @ direction / np.linalg.norm(direction)
    wavy = seed % 3 > 0
    signal = np.sin(2.5 * along) if wavy else np.tanh(2 * along)
    y = 0.8 * signal + 0.1 * rng.standard_normal(len(x))
    return infmf.Problem(
        x,
        y if loss in REGRESSION else np.sign(y),
        spectrum=[1, 0.5, 0.25][: n_modes + 1],
        lambda1=rng.choice([0.5, 1, 2]),
        lambda2=LAMBDA2S[seed % len(LAMBDA2S)],
        loss=loss,
        activation=ACTIVATION_NAMES[seed % len(ACTIVATION_NAMES)],
    )


def large_neurons(lambda2=0.02):
    """ReLU neurons whose outputs spread wider than the labels, under a loss with a tight bend."""
    rng = np.random.default_rng(0)
    x = 2 * rng.standard_normal((15, 2))
    y = np.abs(x[:, 0]) - 0.5 * x[:, 1] + 0.1 * rng.standard_normal(len(x))
    neuron = {"loss": infmf.Huber(0.3), "activation": "relu"}
    return infmf.Problem(x, y, spectrum=[1, 1, 0.5], lambda1=0.5, lambda2=lambda2, **neuron)


def paper_problem(seed=0, lambda2=1e-5, n=100):
    """The experiment of Nishikawa et al., with the teacher and the sample of `seed`."""
    return experiment_problem(experiment_data(seed, n, 1, 150)[0], lambda2=lambda2)


NAMED = {
    "two valleys": two_valleys,
    "large neurons": large_neurons,
    "small": partial(small_problem, lambda2=1e-4),
}
PROBLEMS = {
    **{f"paper {seed}": partial(paper_problem, seed) for seed in range(N_TEACHERS)},
    **NAMED,
    **{f"drawn {seed}": partial(drawn_problem, seed) for seed in SEEDS},
}


def optimum(problem):
    """By quadrature with up to three parameters, else the limit over point masses.

    Both have a `train_prediction`. Only the first has the optimum's `kl` and `objective`.
    """
    if tolerance := TOLERANCES.get(problem.spectrum.n_modes):
        return infmf.exact_optimum(problem, tolerance)
    return infmf.point_mass_optimum(problem, rng=0)
