"""The domain test: few false alarms on clean curves, and none of the usual faults missed."""

import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import sem
from sklearn.metrics.pairwise import rbf_kernel

from infmf import DataWarning, load_tecator
from infmf.curves.coordinates import CurveSpace
from infmf.estimators.domain import cut_off, fit_domain

pytestmark = pytest.mark.filterwarnings("error")
T = np.linspace(0, 1, 30)
SPECTRA, _, WAVELENGTHS = load_tecator("train")
KNOWN, NEW = SPECTRA[:70], SPECTRA[70:]
FAULTS = {
    "transmittance": 100 * 10 ** -NEW[0],
    "blank": np.zeros(100),
    "noisy blank": np.random.default_rng(0).normal(0, 1e-3, 100),
    "wavelengths": WAVELENGTHS,
}


def curves(rng, n, heavy=False):
    coefficients = rng.standard_normal((n, 8)) / np.arange(1, 9) ** 1.5
    if heavy:
        coefficients /= np.sqrt(rng.chisquare(5, (n, 1)) / 5)
    return coefficients @ np.cos(np.pi * np.outer(range(8), T)) + rng.normal(0, 0.02, (n, len(T)))


def fitted(x, group=None, **layout):
    """The domain of `x`, and the map to its coordinates."""
    space = CurveSpace.fit(x, **layout)
    group = np.arange(len(x)) if group is None else group
    return fit_domain(space.transform(x), group, space), space.transform


def named(domain, z):
    with warnings.catch_warnings(record=True, action="always", category=DataWarning) as caught:
        domain.warn(z)
    return [row for warning in caught for row in warning.message.rows]


@pytest.mark.parametrize(
    ("n", "heavy", "rate"), [(20, False, 0.02), (100, False, 0.01), (100, True, 0.02)]
)
def test_clean_batches_are_quiet(n, heavy, rate):
    rng, shares, alarms = np.random.default_rng(0), [], []
    for _ in range(20):
        x = curves(rng, n, heavy)
        domain, read = fitted(x)
        z = read(curves(rng, 10_000, heavy))
        shares.append(np.mean(domain.score(z) > 1))
        alarms += [bool(named(domain, b)) for b in (z[:1], z[:50], z[:20].repeat(5, axis=0), z)]
        assert not named(domain, read(x))
    assert 0 < np.mean(shares) < rate + 3 * sem(shares)
    assert np.mean(alarms) <= (0.05 if heavy else 0)


def test_replicates_are_held_out_together():
    rng, shares = np.random.default_rng(1), []
    group = np.arange(30).repeat(4)
    for _ in range(10):
        x = curves(rng, 30)[group] + rng.normal(0, 1e-4, (120, len(T)))
        new = curves(rng, 500)
        both = [fitted(x, group), fitted(x)]
        shares.append([np.mean(domain.score(read(new)) > 1) for domain, read in both])
    grouped, ungrouped = np.transpose(shares)
    assert grouped.mean() < 0.02 + 3 * sem(grouped)
    assert np.mean(ungrouped - grouped) > 3 * sem(ungrouped - grouped)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("n", [30, 70, 172])
def test_a_gross_fault_is_named_alone_and_in_a_batch(fault, n):
    domain, read = fitted(SPECTRA[:n])
    assert named(domain, read(FAULTS[fault][None])) == [0]
    assert named(domain, read(np.vstack([SPECTRA[:n], FAULTS[fault]]))) == [n]


def test_many_mild_flags_warn_and_the_text_names_the_cure():
    domain, read = fitted(KNOWN)
    z = read(NEW + np.random.default_rng(0).normal(0, 0.002, NEW.shape))
    assert not named(domain, z[:1])
    with pytest.warns(DataWarning, match="more than chance.*outside_domain.*correct_bias"):
        domain.warn(z)


@pytest.mark.parametrize(
    ("rows", "columns", "value"),
    [
        (5, 20, -9999),
        (range(5), 20, -9999),
        (range(12), range(0, 60, 5), -9999),
        (5, range(100), 0),
    ],
)
def test_bad_training_rows_do_not_blind_the_test(rows, columns, value):
    x = KNOWN.copy()
    x[rows, columns] = value
    domain, read = fitted(x)
    assert not named(domain, read(NEW))
    assert domain.score(read(NEW + 0.01 * np.sin(WAVELENGTHS / 3))).min() > 1
    assert named(domain, read(np.vstack([NEW, FAULTS["blank"]]))) == [len(NEW)]


def test_a_rare_cluster_is_inside():
    x = curves(np.random.default_rng(0), 140)
    x[::14] += 50 * np.sin(20 * T)
    domain, read = fitted(x[:100])
    assert not named(domain, read(x))


def test_a_noisy_channel_does_not_hide_a_quiet_one():
    noise = np.random.default_rng(0).standard_normal((172, 200))
    domain, read = fitted(np.hstack([KNOWN, noise[:70]]), grid=[WAVELENGTHS, np.arange(200)])
    assert not named(domain, read(np.hstack([NEW, noise[70:]])))
    rippled = NEW + 0.01 * np.sin(WAVELENGTHS / 3)
    assert domain.score(read(np.hstack([rippled, noise[70:]]))).min() > 1


@pytest.mark.parametrize("first", [20.0, -9999.0])
def test_covariates(first):
    rng = np.random.default_rng(0)
    x = np.column_stack([curves(rng, 60), rng.normal(20, 2, 60), np.arange(60) == 7, np.ones(60)])
    x[0, 30] = first
    domain, read = fitted(x, covariates={30: "heat", 31: "rare level", 32: "constant"})
    new = x[5:10].copy()
    new[3, 30] = 68  # Fahrenheit
    new[4, 30] = np.nan if first == 20 else 21
    assert named(domain, read(new)) == [3]


@pytest.mark.parametrize("n_references", [1, 3, 20])
def test_moving_to_another_instrument(n_references):
    domain, read = fitted(KNOWN)
    z = read(0.95 * NEW + 0.3 + 0.02 * np.sin(WAVELENGTHS / 3))
    assert domain.score(z).min() > 1
    rng, shares = np.random.default_rng(0), []
    for _ in range(20):
        references, others = np.split(rng.permutation(z), [n_references])
        moved = domain.moved_to(references, np.arange(n_references))
        shares.append(np.mean(moved.score(others) > 1))
        assert len(named(moved, read(np.array(list(FAULTS.values()))))) == len(FAULTS)
    assert np.mean(shares) < 0.01 + 3 * sem(shares)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_reference_is_ignored(fault):
    domain, read = fitted(KNOWN)
    z = read(np.vstack([NEW[:4], FAULTS[fault]]))
    with_it, without = domain.moved_to(z, np.arange(5)), domain.moved_to(z[:4], np.arange(4))
    np.testing.assert_allclose(with_it.score(read(NEW)), without.score(read(NEW)))


@pytest.mark.parametrize("gamma", [0.02, 0.5])
def test_kernel_coordinates(gamma):
    known, new = np.split(np.random.default_rng(0).standard_normal((400, 5)), [100])
    values, vectors = np.linalg.eigh(rbf_kernel(known, gamma=gamma))
    z, clean, far = (
        rbf_kernel(x, known, gamma=gamma) @ vectors / np.sqrt(values) for x in (known, new, new + 9)
    )
    domain = fit_domain(z, np.arange(100), None)
    assert not named(domain, z) and not named(domain, clean)
    assert domain.score(far).min() > 1


def test_a_large_table_is_sampled_and_its_domain_is_small():
    x = curves(np.random.default_rng(0), 30_000, heavy=True)
    domain, read = fitted(x)
    assert not named(domain, read(x))
    assert sum(np.size(field) for field in domain) < 25 * len(T)


def test_tiny_and_degenerate_tables():
    rng = np.random.default_rng(0)
    for n, p, scale in itertools.product([2, 3, 12], [1, 2, 5], [0, 1e-200, 1e200]):
        x = scale * rng.standard_normal((n, p))
        for group in [np.arange(n), np.zeros(n, int)]:
            domain, read = fitted(x, group)
            assert not named(domain, read(x))
            assert np.isfinite(domain.moved_to(read(x[:2]), group[:2]).score(read(x))).all()
            huge = np.outer([1e200, -1e308, np.inf], (-1) ** np.arange(p))
            assert named(domain, huge) == [0, 1, 2]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(-100, 100), st.floats(-100, 100), st.sampled_from([-1, 1]))
def test_scores_have_no_units(exponent, offset, sign):
    x = np.vstack([SPECTRA[:60], FAULTS["transmittance"]])
    other = sign * 10.0**exponent * (x + offset)
    (a, read_a), (b, read_b) = fitted(x[:40]), fitted(other[:40])
    np.testing.assert_allclose(a.score(read_a(x)), b.score(read_b(other)), rtol=1e-5)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=40))
def test_most_distinct_values_are_never_cut_off(values):
    distinct = np.unique(values).astype(float)
    assert 2 * cut_off(distinct).sum() < len(distinct)


@pytest.mark.parametrize("n_groups", [3, 5, 15])
def test_a_few_large_groups_do_not_blind_the_test(n_groups):
    domain, read = fitted(SPECTRA[:90], np.arange(90) % n_groups)
    assert not named(domain, read(SPECTRA[:90]))
    for fault in FAULTS.values():
        assert named(domain, read(fault[None])) == [0]
    assert np.mean(domain.score(read(SPECTRA[90:] + 0.03 * np.sin(np.arange(100)))) > 1) > 0.95
