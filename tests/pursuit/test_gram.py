import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from riskrace.pursuit.gram import orthogonal_pursuit_gram


@pytest.mark.parametrize("seed", range(5))
def test_pursuit_on_a_gram_matrix_equals_scikit_learn_on_the_normalised_atoms(seed):
    random = np.random.default_rng(seed)
    atoms, signal = random.normal(size=(40, 90)) * random.uniform(0.01, 100, 90), random.normal(size=40)
    norms = np.linalg.norm(atoms, axis=0)
    support, weights = orthogonal_pursuit_gram(atoms.T @ atoms, atoms.T @ signal, 15)
    expected = orthogonal_mp(atoms / norms, signal, n_nonzero_coefs=15) / norms
    assert sorted(support) == np.flatnonzero(expected).tolist()
    np.testing.assert_allclose(weights, expected[support], rtol=1e-9)


def test_empty_and_dependent_atoms_are_left_out_and_the_signal_is_still_matched():
    random = np.random.default_rng(0)
    atoms = random.normal(size=(5, 30))
    atoms[:, 3], atoms[:, 7] = 0, atoms[:, 8]
    signal = atoms @ random.normal(size=30)
    support, weights = orthogonal_pursuit_gram(atoms.T @ atoms, atoms.T @ signal, 100)
    assert len(support) == 5
    np.testing.assert_allclose(atoms[:, support] @ weights, signal)


@pytest.mark.parametrize("atoms", [0, 3])
def test_no_signal_needs_no_atom(atoms):
    assert orthogonal_pursuit_gram(np.eye(atoms), np.zeros(atoms), 2)[0].size == 0


def test_importing_it_loads_neither_scikit_learn_nor_scipys_algebra():
    script = "import sys, riskrace.pursuit.gram; print({'sklearn', 'scipy.sparse', 'scipy.linalg'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
