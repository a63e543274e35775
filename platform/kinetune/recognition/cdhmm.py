"""The variational Bayes conditional-dependence HMM (Panousis et al.)."""

from collections.abc import Sequence
from typing import Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from kinetune.errors import UserError
from kinetune.recognition.conjugate import NormalWishart
from kinetune.recognition.initialisation import Start, first_components, first_counts, first_states
from kinetune.recognition.moments import Frames
from kinetune.recognition.posterior import ParameterPosterior, Prior, Scorer
from kinetune.skeleton.layouts import Floats

MAX_JOINT_STATES = 2**20


class CDHMM(BaseEstimator):
    """An HMM in which a second hidden chain chooses, at each frame, which earlier state the next one depends on.

    Parameters
    ----------
    n_states, n_mixtures : states, and full-covariance Gaussians per state.
    max_lag : the paper's K; 1 is a plain HMM. A frame costs about n_states ** (max_lag + 1) operations.
    max_iter, tol : stop when the ELBO gains less than `tol` per frame; `tol=0` runs every iteration.
    init : "kmeans", or "slices" to start the states from equal time slices of each sequence.
    concentration : of every Dirichlet prior.
    prior_mean, mean_strength : where the Gaussians' means are expected (default: the data's mean), and how many
        frames that belief is worth.
    prior_variance, variance_strength : the same for their variances (default: half the data's). The Wishart has
        D + 1 + variance_strength degrees of freedom.

    Attributes
    ----------
    elbo_history_ : the bound at each iteration; it never falls.
    converged_ : False when fitting stopped at `max_iter`.
    posterior_ : the posterior over all parameters.
    """

    def __init__(
        self,
        n_states: int = 8,
        n_mixtures: int = 1,
        max_lag: int = 2,
        max_iter: int = 20,
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | None = None,
        *,
        init: Start = "kmeans",
        concentration: float = 1e-3,
        prior_mean: ArrayLike | None = None,
        mean_strength: float = 0.25,
        prior_variance: ArrayLike | None = None,
        variance_strength: float = 1.0,
    ) -> None:
        self.n_states = n_states
        self.n_mixtures = n_mixtures
        self.max_lag = max_lag
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.init = init
        self.concentration = concentration
        self.prior_mean = prior_mean
        self.mean_strength = mean_strength
        self.prior_variance = prior_variance
        self.variance_strength = variance_strength

    def fit(self, sequences: Sequence[ArrayLike], y: None = None) -> Self:
        """Fit to a list of (frames, features) arrays."""
        self._check_parameters()
        arrays = _check_sequences(sequences)
        prior = self._prior(np.concatenate(arrays))
        frames = Frames(arrays, prior.centre)
        posterior = self._first_posterior(frames, prior)
        history: list[float] = []
        self.converged_ = False
        while len(history) < self.max_iter and not self.converged_:
            elbo, posterior = posterior.update(frames)
            self.converged_ = bool(history and self.tol and elbo - history[-1] < self.tol * len(frames.values))
            history.append(elbo)
        self.posterior_, self.elbo_history_, self.n_features_in_ = posterior, np.array(history), len(prior.centre)
        return self

    def score_samples(self, sequences: Sequence[ArrayLike]) -> Floats:
        """The paper's predictive log density of each sequence."""
        check_is_fitted(self)
        return Scorer([self.posterior_])(_check_sequences(sequences, self.n_features_in_))[:, 0]

    def score(self, sequences: Sequence[ArrayLike], y: None = None) -> float:
        return float(self.score_samples(sequences).mean())

    def _check_parameters(self) -> None:
        for name in ("n_states", "n_mixtures", "max_lag", "max_iter"):
            if not isinstance(value := getattr(self, name), int | np.integer) or value < 1:
                raise UserError(f"{name} must be a whole number of 1 or more, not {value!r}")
        for name in ("concentration", "mean_strength", "variance_strength", "prior_variance"):
            if (value := getattr(self, name)) is not None and not np.all(np.greater(value, 0)):
                raise UserError(f"{name} must be positive, not {value!r}")
        if self.init not in get_args(Start):
            raise UserError(f"init must be one of {get_args(Start)}, not {self.init!r}")
        if self.max_lag * int(self.n_states) ** int(self.max_lag) > MAX_JOINT_STATES:
            raise UserError(f"max_lag * n_states ** max_lag is over {MAX_JOINT_STATES}; lower either")

    def _prior(self, values: Floats) -> Prior:
        size = values.shape[1]
        centre = values.mean(axis=0) if self.prior_mean is None else np.full(size, self.prior_mean, float)
        if self.prior_variance is None:
            variance = values.var(axis=0) / 2
            # A constant feature still needs a proper prior; it borrows a sliver of the others' variance.
            constant = np.ptp(values, axis=0) == 0
            variance[constant] = 1e-3 * variance[~constant].mean() if not constant.all() else 1.0
        else:
            variance = np.full(size, self.prior_variance, float)
        strength = self.variance_strength
        return Prior(
            centre, NormalWishart(strength * variance, size + 1 + strength, self.mean_strength), self.concentration
        )

    def _first_posterior(self, frames: Frames, prior: Prior) -> ParameterPosterior:
        rng = check_random_state(self.random_state)
        states = first_states(frames, self.n_states, self.init, rng)
        components = states * self.n_mixtures + first_components(frames, states, self.n_mixtures, rng)
        moments = frames.moments(np.eye(self.n_states * self.n_mixtures)[components])
        counts = first_counts(frames, states, self.n_states, self.max_lag, rng)
        return ParameterPosterior(prior, counts, moments.reshape(self.n_states, self.n_mixtures, -1))


def _check_sequences(sequences: Sequence[ArrayLike], features: int | None = None) -> list[Floats]:
    arrays = [np.asarray(sequence, float) for sequence in sequences]
    if not arrays:
        raise UserError("there are no sequences; pass a list of (frames, features) arrays")
    for number, array in enumerate(arrays):
        if array.ndim != 2 or not array.size:
            raise UserError(f"sequence {number} has shape {array.shape}; pass a list of (frames, features) arrays")
        if array.shape[1] != (features := features or array.shape[1]):
            raise UserError(f"sequence {number} has {array.shape[1]} features, not {features}")
        if not np.isfinite(array).all():
            raise UserError(f"sequence {number} holds NaN or infinity; fill or drop those frames")
    return arrays
