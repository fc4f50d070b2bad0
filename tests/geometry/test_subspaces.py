import numpy as np
import pytest
from scipy.linalg import subspace_angles

from helpers.geometry import (
    leading_directions,
    matched_subspace,
    overlap,
    random_subspace,
    remove_subspace,
    variance_share,
)


def test_overlap_agrees_with_scipy_and_with_chance():
    first, second = random_subspace(200, 20, seed=0), random_subspace(200, 20, seed=1)
    assert overlap(first, second) == pytest.approx(np.mean(np.cos(subspace_angles(first, second)) ** 2))
    assert overlap(first, second) == pytest.approx(20 / 200, abs=0.02)


def test_leading_directions_are_the_most_stretched_inputs():
    assert np.abs(leading_directions(np.array([[0, 1], [0, 0], [5, 0]]), 1)).ravel().tolist() == [0, 0, 1]


def test_removal_takes_away_the_subspaces_share_of_variance(rng):
    vectors, basis = rng.normal(size=(500, 10)) * np.arange(1, 11), random_subspace(10, 3)
    left = remove_subspace(vectors, basis)
    np.testing.assert_allclose(left @ basis, 0, atol=1e-10)
    assert 1 - left.var(0).sum() / vectors.var(0).sum() == pytest.approx(variance_share(basis, np.cov(vectors.T)))


@pytest.mark.parametrize("start", [10, 70])
def test_matched_subspace_holds_as_much_variance(start):
    covariance, basis = np.diag(1 / np.arange(1, 101)), np.eye(100)[:, start : start + 5]
    matched = matched_subspace(basis, covariance)
    np.testing.assert_allclose(matched.T @ matched, np.eye(5), atol=1e-10)
    assert variance_share(matched, covariance) == pytest.approx(variance_share(basis, covariance), rel=0.01)
    assert overlap(matched, basis) < 0.3
