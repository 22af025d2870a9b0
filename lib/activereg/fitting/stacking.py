"""Mix several predictors by their leave-one-out residuals (Breiman's stacked regressions)."""

import numpy as np

from activereg.arrays import Array

PRIOR_LABELS = 15  # the worth of the prior shares
MIN_SHARE = 0.12  # a member with less is not worth the time that it takes to predict


def stacked_shares(left_out: Array, prior: Array | None = None) -> Array:
    """Return shares that sum to 1 and make the mix's residuals small.

    `left_out` has a column for each member. The shares are drawn to any `prior` ones as if by further
    labels, each with the best member's error. So a member that is far better takes all.
    """
    from scipy.optimize import nnls

    least_error = np.sqrt(np.mean(np.abs(left_out) ** 2, axis=0).min())
    scaled = left_out / (least_error + 1e-100)
    rows = [scaled.real, scaled.imag]
    if prior is not None:  # shares sum to 1, so their distance from the prior is linear in them
        rows.append(np.sqrt(PRIOR_LABELS) * (np.eye(len(prior)) - prior[:, None]))
    # The least norm over the simplex is a nonnegative least-squares problem, up to a factor.
    system = np.vstack([*rows, np.ones(left_out.shape[1])])
    target = np.append(np.zeros(len(system) - 1), 1)
    shares = nnls(system, target)[0]
    shares[shares < MIN_SHARE * shares.sum()] = 0
    return shares / shares.sum()
