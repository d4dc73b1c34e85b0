"""Any activation and any loss, in every trainer, against a quadrature written here."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import root
from scipy.special import entr, erf, expit, softmax

import infmf
from infmf.model.activations import ACTIVATIONS
from infmf.model.potential import NetworkPotential
from infmf.theory.psdca_rate import contraction

X = np.random.default_rng(3).standard_normal((9, 1))
Y = 0.8 * np.sin(2 * X[:, 0]) + 0.3 * np.abs(X[:, 0]) + 3 * np.eye(9)[0]
TRAINERS = [infmf.pda, infmf.psdca, infmf.mfld]
FORMULAS = {
    "tanh": np.tanh,
    "sigmoid": expit,
    "sine": np.sin,
    "relu": lambda u: (u + np.abs(u)) / 2,
    "gelu": lambda u: u * (1 + erf(u / np.sqrt(2))) / 2,
}
SOFTSIGN = infmf.Activation(lambda u: u / (1 + abs(u)), lambda u: (1 + abs(u)) ** -2)
SOFTPLUS = infmf.Activation(lambda u: np.log(1 + np.exp(u)), expit)
STEEP = infmf.Activation(lambda u: 3 * np.tanh(2 * u), lambda u: 6 - 6 * np.tanh(2 * u) ** 2)


class LogCosh(infmf.Loss):
    smoothness = 1.0

    def value(self, z, y):
        return np.log(np.cosh(z - y))

    def derivative(self, z, y):
        return np.sinh(z - y) / np.cosh(z - y)  # NaN far out, as a first draft may be

    def conjugate(self, g, y):
        return g * y + np.log(2) - entr((1 + g) / 2) - entr((1 - g) / 2)


class Expectile(infmf.Loss):
    """Too high a prediction costs four times as much as one too low."""

    smoothness = 2.0

    def value(self, z, y):
        return self.derivative(z, y) * (z - y) / 2

    def derivative(self, z, y):
        return np.where(z > y, 2.0, 0.5) * (z - y)

    def conjugate(self, g, y):
        return g * y + g**2 / np.where(g > 0, 4.0, 1.0)


def make(y=Y, **options):
    return infmf.Problem(X, y, **{"spectrum": [1, 0.5], "lambda1": 1, "lambda2": 0.05} | options)


def quadrature(inner, outer, slope, lambda2):
    """The optimum's predictions: the root of f = E h under exp(-mean(l'(f) h) / lambda2) nu."""
    a, w = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-9, 9, 240)] * 2))
    h = outer(a)[:, None] * inner(np.sqrt(0.5) * w[:, None] * X[:, 0])
    f = np.zeros(len(X))
    for temperature in np.geomspace(1, lambda2, 6):

        def residual(f, temperature=temperature):
            return f - softmax(-h @ slope(f, Y) / len(X) / temperature - (a**2 + w**2) / 2) @ h

        f = root(residual, f).x
    assert np.abs(residual(f)).max() < 1e-7
    return f


CASES = {
    "own, cold": (SOFTSIGN, None, LogCosh(), 0.004),
    "own and unbounded": (SOFTPLUS, None, LogCosh(), 0.05),
    "own and large": (STEEP, None, Expectile(), 0.1),
    "own outside": ("sine", SOFTSIGN, Expectile(), 0.05),
    "gelu outside": ("tanh", "gelu", infmf.Huber(), 0.05),
}


@pytest.mark.parametrize("case", CASES)
def test_every_solver_reaches_the_optimum(case):
    inner, outer, loss, lambda2 = CASES[case]
    problem = make(activation=inner, outer_activation=outer, loss=loss, lambda2=lambda2)
    formulas = [FORMULAS.get(sigma, sigma) for sigma in (inner, outer or "tanh")]
    exact = quadrature(*formulas, loss.derivative, lambda2)
    default = quadrature(np.tanh, np.tanh, np.subtract, lambda2)
    assert np.abs(default - exact).max() > 0.1, "the case cannot tell its parts from the defaults"
    assert infmf.exact_optimum(problem).predict(X) == pytest.approx(exact, abs=1e-3)
    for train in infmf.solve, *TRAINERS:
        # With neurons this large, PDA's noise is as large as the tolerance of the test.
        is_borderline = inner is STEEP and train is infmf.pda
        fit = train(problem, rng=0, **({"check": False} if is_borderline else {}))
        assert fit.predict(X) == pytest.approx(exact, abs=0.03), train.__name__
        assert is_borderline or fit.converged, train.__name__


@pytest.mark.parametrize("train", TRAINERS)
def test_the_error_of_large_neurons_is_that_of_their_spread(train):
    """Two predictions lie at the kink of the loss, where the particles' noise biases PDA."""
    problem = make(activation="relu", loss=infmf.Huber(0.3), lambda2=0.02)
    exact = quadrature(FORMULAS["relu"], np.tanh, problem.loss.derivative, 0.02)
    optimum = infmf.exact_optimum(problem)
    assert optimum.train_prediction == pytest.approx(exact, abs=1e-3)
    spread = problem.network(optimum.measure.sample(4000, rng=0)).features(X).std(axis=0)
    fit = train(problem, check=False, rng=0)
    assert np.all(np.abs(fit.predict(X) - exact) < 2 * spread / np.sqrt(1000))


class Poisson(infmf.Loss):
    """Counts with mean 2 + z. It is negative, and makes no sense below z = -2."""

    smoothness = 30.0

    def value(self, z, y):
        return z + 2 - y * np.log(z + 2) - 50

    def derivative(self, z, y):
        return 1 - y / (z + 2)

    def conjugate(self, g, y):
        z = y / (1 - g) - 2
        return g * z - self.value(z, y)


def test_a_loss_need_only_be_sound_where_predictions_fall():
    problem = make(2 + np.tanh(Y), loss=Poisson())
    exact = quadrature(np.tanh, np.tanh, lambda f, y: 1 - (2 + np.tanh(y)) / (f + 2), 0.05)
    assert infmf.exact_optimum(problem).train_prediction == pytest.approx(exact, abs=1e-5)
    fit = infmf.psdca(problem, rng=0)
    assert fit.converged and fit.predict(X) == pytest.approx(exact, abs=0.03)


def test_an_optimum_does_not_follow_its_problem():
    problem = make()
    optimum = infmf.exact_optimum(problem)
    problem.lambda2 = 1
    assert optimum.predict(X) == pytest.approx(optimum.train_prediction, abs=1e-5)


def test_a_gram_matrix_takes_own_parts():
    parts = {"activation": SOFTSIGN, "outer_activation": "sine", "loss": LogCosh()}
    gram = 0.5 * X @ X.T
    first = infmf.fit_gram(
        gram, Y, lambda1=1, lambda2=0.05, n_refreshes=5, check=False, rng=0, **parts
    )
    fit = infmf.fit_gram(gram, Y, lambda1=1, lambda2=0.05, init=first, rng=1, **parts)
    exact = quadrature(SOFTSIGN, np.sin, LogCosh().derivative, 0.05)
    assert fit.fit.converged and fit.fit.history.step.min() == 6
    assert fit.predict(gram, np.diag(gram)) == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize("name", ["sine", "relu", "gelu"])
@pytest.mark.parametrize(("n_modes", "dtype"), [(3, np.float64), (17, np.float32)])
def test_compiled_loops_equal_the_formula(name, n_modes, dtype):
    rng = np.random.default_rng(0)
    theta, x = rng.normal(size=(53, n_modes + 1)), rng.normal(size=(70, n_modes))
    c, direction = rng.normal(size=70) / 70, rng.normal(size=theta.shape)

    def plain(theta):
        return np.tanh(theta[:, 0]) * (FORMULAS[name](theta[:, 1:] @ x.T) @ c)

    value, gradient = NetworkPotential(x.astype(dtype), c, name).value_and_gradient(theta)
    slope = (plain(theta + 1e-7 * direction) - plain(theta - 1e-7 * direction)) / 2e-7
    assert value == pytest.approx(plain(theta), abs=50 * float(np.finfo(dtype).eps))
    assert np.sum(gradient * direction, axis=1) == pytest.approx(slope, abs=1e-5)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 700), st.integers(1, 90), st.sampled_from([np.float32, np.float64]))
def test_an_own_copy_of_a_built_in_gives_its_numbers(n, size, dtype):
    rng = np.random.default_rng(n)
    x, theta, c = rng.normal(size=(n, 2)).astype(dtype), rng.normal(size=(size, 3)), np.ones(n) / n
    own = infmf.Activation(np.tanh, lambda u: 1 - np.tanh(u.astype(float)) ** 2)
    ours, theirs = (NetworkPotential(x, c, s, s).value_and_gradient(theta) for s in ("tanh", own))
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, atol=200 * np.finfo(dtype).eps, strict=True)


@pytest.mark.parametrize("arguments", [("tanh", 0.0, 1.0, 1.0), (np.arctan, np.arctan)])
def test_a_subclass_computes_its_own_function(arguments):
    class Arctan(infmf.Activation):
        def __call__(self, u):
            return np.arctan(u)

        def derivative(self, u):
            return 1 / (1 + u**2)

    theta, sigma = np.array([[0.5, 2.0]]), Arctan(*arguments)
    expected = np.tanh(0.5) * np.arctan(2 * X[:, 0])
    assert infmf.Network(theta, activation=sigma).predict(X) == pytest.approx(expected)
    problem = make(activation=sigma)
    assert problem.potential(np.ones(9)).value(theta) == pytest.approx(expected.mean() / 0.05)
    assert infmf.check_assumptions(problem).a3.status == "undecided"


def test_a_subclass_of_a_built_in_loss_is_not_taken_for_it():
    class Renamed(Expectile, infmf.Huber):
        name = "huber"

    problems = make(loss=Renamed()), make(loss=Expectile())
    fits = [infmf.psdca(problem, n_refreshes=3, check=False, rng=0) for problem in problems]
    assert np.array_equal(fits[0].dual, fits[1].dual)


@pytest.mark.parametrize(
    ("inner", "outer"),
    [
        ("relu", "relu"),
        ("gelu", SOFTPLUS),
        (infmf.Activation(np.square, lambda u: 2 * u), None),
        ("tanh", infmf.Activation(np.exp, np.exp)),
        (infmf.Activation(lambda u: u, np.ones_like), "gelu"),
    ],
)
def test_a_neuron_that_outgrows_the_prior_is_refused(inner, outer):
    with pytest.raises(ValueError, match="not normalisable"):
        make(activation=inner, outer_activation=outer)


@pytest.mark.parametrize(
    ("parts", "a2", "a3"),
    [
        ({"activation": "sine", "loss": "huber"}, "holds", "holds"),
        ({"activation": "relu"}, "fails", "fails"),
        ({"outer_activation": "gelu", "loss": "huber"}, "holds", "fails"),
        ({"activation": SOFTSIGN}, "undecided", "undecided"),
        ({"outer_activation": SOFTPLUS, "loss": "huber"}, "holds", "doubtful"),
        ({"activation": infmf.Activation(np.sin, np.cos, name="tanh")}, "undecided", "undecided"),
        ({"loss": LogCosh()}, "undecided", "holds"),
        ({"loss": Expectile()}, "fails", "holds"),
    ],
)
def test_only_known_functions_are_vouched_for(parts, a2, a3):
    found = infmf.check_assumptions(make(np.tanh(Y), **parts))
    assert (found.a2.status, found.a3.status) == (a2, a3)


def test_a_setting_can_be_assigned():
    problem = make()
    problem.lambda1 = 2
    problem.spectrum = [4, 2]
    problem.activation = "sigmoid"
    assert problem.prior.variance.tolist() == [2, 1]
    assert problem.outer_activation.name == "sigmoid"
    problem.outer_activation = "relu"
    for name, value, cause in [
        ("lambda2", 0, "positive"),
        ("spectrum", [1, 1, 1], "needs 2 eigenvalues"),
        ("loss", "logistic", "labels -1 and"),
        ("activation", "gelu", "not normalisable"),
    ]:
        before = dict(vars(problem))
        with pytest.raises(ValueError, match=cause):
            setattr(problem, name, value)
        assert all(vars(problem)[key] is item for key, item in before.items())


def test_truncating_and_pickling_keep_the_parts():
    parts = {"loss": infmf.Huber(0.2), "activation": "relu", "outer_activation": "sine"}
    wide = infmf.Problem(np.hstack([X, X]), Y, spectrum=[1, 2, 3], lambda1=1, lambda2=1, **parts)
    problem = pickle.loads(pickle.dumps(wide.truncate(1)))
    assert problem.activation == ACTIVATIONS["relu"] != problem.outer_activation
    assert (problem.loss.delta, problem.prior.variance.tolist()) == (0.2, [1, 2])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: make(loss=LogCosh), "an instance"),
        (lambda: contraction(make(activation="relu")), "needs a known bound"),
        (lambda: make(activation=np.tanh), "needs its derivative"),
        (lambda: make(loss=type("Vague", (LogCosh,), {"smoothness": None})()), "smoothness of"),
        (lambda: infmf.Activation("relu", np.sign), "two functions"),
        (lambda: infmf.Activation(lambda u: np.sin(u, out=u), np.cos), "write into"),
        (lambda: infmf.Network.pool([infmf.Network(X, None, s) for s in FORMULAS]), "the same"),
    ],
)
def test_a_wrong_part_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
