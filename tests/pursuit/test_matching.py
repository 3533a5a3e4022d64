import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import orthogonal_mp

from riskrace.errors import InputError
from riskrace.pursuit import matching_pursuit, orthogonal_matching_pursuit

both = pytest.mark.parametrize("pursuit", [matching_pursuit, orthogonal_matching_pursuit])
SHARES = [(1, 1), (0.4, 1), (1, 0.4), (0.6, 0.6), (0.8, 0.5)]


def problem(seed=0, density=1.0):
    random = np.random.default_rng(seed)
    dictionary = random.normal(size=(48, 160)) * (random.random((48, 160)) < density)
    return dictionary / np.linalg.norm(dictionary, axis=0), random.normal(size=48)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("seed", range(3))
def test_orthogonal_pursuit_equals_scikit_learn(layout, seed):
    dictionary, signal = problem(seed, density=0.4)
    found = orthogonal_matching_pursuit(layout(dictionary), signal, 30)
    np.testing.assert_allclose(found.coefficients, orthogonal_mp(dictionary, signal, n_nonzero_coefs=30), atol=1e-11)


def test_each_step_of_matching_pursuit_is_the_best_fit_of_one_atom_to_the_residual():
    dictionary, signal = problem()
    dictionary *= np.geomspace(1e-3, 1e3, 160)
    expected = np.zeros(160)
    for _ in range(25):
        fits = [np.linalg.lstsq(atom[:, None], signal - dictionary @ expected)[:2] for atom in dictionary.T]
        best = np.argmin([left[0] for _, left in fits])
        expected[best] += fits[best][0][0]
    np.testing.assert_allclose(matching_pursuit(dictionary, signal, 25).coefficients, expected)


@both
@pytest.mark.parametrize(("atoms", "coordinates"), SHARES)
def test_sampled_pursuit_reaches_the_tolerance_the_same_way_dense_or_sparse(pursuit, atoms, coordinates):
    dictionary, signal = problem(density=0.5)
    options = {"tolerance": 1e-4, "atom_share": atoms, "coordinate_share": coordinates, "seed": 5}
    found = pursuit(dictionary, signal, 10**9, **options)
    assert found.residuals[-1] <= 1e-4 < found.residuals[-2]
    assert found.residuals[-1] == pytest.approx(np.linalg.norm(signal - dictionary @ found.coefficients), abs=1e-11)
    assert (np.diff(found.residuals) <= 1e-15).all()
    assert pursuit(sparse.csc_array(dictionary), signal, 10**9, **options).chosen.tolist() == found.chosen.tolist()
    assert (pursuit(dictionary, signal, 9, **options | {"seed": 6}).chosen == found.chosen[:9]).all() == (
        atoms == coordinates == 1
    )


@pytest.mark.parametrize("shares", [{"atom_share": 0.25}, {"coordinate_share": 0.25}])
def test_the_best_atom_is_seen_as_often_as_the_share_says(shares):
    firsts = [matching_pursuit(np.eye(20), np.arange(1, 21), 1, seed=seed, **shares).chosen[0] for seed in range(400)]
    assert np.mean(np.array(firsts) == 19) == pytest.approx(0.25, abs=0.06)


@both
def test_a_sample_that_misses_the_signal_does_not_end_the_pursuit(pursuit):
    found = pursuit(sparse.eye_array(100), np.eye(100)[7], 5, atom_share=0.01, coordinate_share=0.01)
    assert found.chosen.tolist() == [7]


@both
def test_empty_and_repeated_atoms_and_a_large_budget_give_the_projection(pursuit):
    dictionary = np.array([[0, 1, 1, 0], [0, 0, 0, 2], [0, 0, 0, 0]])
    assert pursuit(dictionary, [3, 4, 5], 50).coefficients.tolist() == [0, 3, 0, 2]
    assert pursuit(dictionary, [0, 0, 0], 50).coefficients.tolist() == [0, 0, 0, 0]


def test_sampled_coordinates_never_bring_in_a_dependent_atom():
    dictionary, signal = problem()
    found = orthogonal_matching_pursuit(np.tile(dictionary[:, :10], 4), signal, 40, coordinate_share=0.3)
    assert sorted(found.chosen % 10) == list(range(10))


@both
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dictionary": [[1, np.nan], [0, 1]]}, "Column 1 holds NaN"),
        ({"dictionary": sparse.csr_array([[np.inf, 1], [0, 1]])}, "Column 0 holds NaN, infinity"),
        ({"dictionary": np.eye(2) * 1j}, "complex"),
        ({"signal": [np.nan, 1]}, "signal holds NaN"),
        ({"signal": [1, 2, 3]}, "one row for each"),
        ({"max_steps": 1.5}, "whole number"),
        ({"tolerance": -1}, "tolerance"),
        ({"atom_share": 0}, "atom_share"),
    ],
)
def test_bad_input_is_refused_by_name(pursuit, change, cause):
    with pytest.raises(InputError, match=cause):
        pursuit(**{"dictionary": np.eye(2), "signal": [1, 2], "max_steps": 2} | change)
