"""Gradient flows of mean-field networks, after Wojtowytsch and E (2020)."""

from infmf.curse.checkpoints import CheckpointError
from infmf.curse.flow import Flow, gradient_flow
from infmf.curse.integrators import Chebyshev, GradientDescent, Integrator, State
from infmf.curse.network import LipschitzActivation
from infmf.curse.sgd import SGD

__all__ = [
    "SGD",
    "Chebyshev",
    "CheckpointError",
    "Flow",
    "GradientDescent",
    "Integrator",
    "LipschitzActivation",
    "State",
    "gradient_flow",
]
