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
from kinetune.recognition.insight import Path, Sample, best_path, lag_probabilities, sample
from kinetune.recognition.moments import Frames
from kinetune.recognition.posterior import ParameterPosterior, Prior
from kinetune.recognition.scoring import Filter, Scorer, check_sequences
from kinetune.recognition.threads import one_thread
from kinetune.skeleton.layouts import Floats

MAX_JOINT_STATES = 2**20


class CDHMM(BaseEstimator):
    """An HMM in which a second hidden chain chooses, at each frame, which earlier state the next one depends on.

    NaN marks a missing feature, which is marginalised exactly.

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
    device : a PyTorch device, such as "cuda", for the matrix products of `fit`.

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
        device: str | None = None,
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
        self.device = device

    @one_thread
    def fit(self, sequences: Sequence[ArrayLike], y: None = None) -> Self:
        """Fit to a list of (frames, features) arrays."""
        self._check_parameters()
        arrays = check_sequences(sequences)
        prior = self._prior(np.concatenate(arrays))
        frames = Frames(arrays, prior.centre, device=self.device)
        posterior = self._first_posterior(frames, prior)
        history: list[float] = []
        self.converged_ = False
        while len(history) < self.max_iter and not self.converged_:
            elbo, posterior = posterior.update(frames)
            self.converged_ = bool(history and self.tol and elbo - history[-1] < self.tol * len(frames.values))
            history.append(elbo)
        self.posterior_, self.elbo_history_, self.n_features_in_ = posterior, np.array(history), len(prior.centre)
        return self

    @one_thread
    def score_samples(self, sequences: Sequence[ArrayLike]) -> Floats:
        """The paper's predictive log density of each sequence."""
        check_is_fitted(self)
        return Scorer([self.posterior_]).scores(check_sequences(sequences, self.n_features_in_))[:, 0]

    def score(self, sequences: Sequence[ArrayLike], y: None = None) -> float:
        return float(self.score_samples(sequences).mean())

    def filter(self) -> Filter:
        """A live scorer: feed it frames as they arrive."""
        check_is_fitted(self)
        return Filter(self.posterior_)

    def decode(self, sequence: ArrayLike) -> Path:
        """The most likely states and lags of one sequence."""
        check_is_fitted(self)
        return best_path(self.posterior_, check_sequences([sequence], self.n_features_in_)[0])

    def sample(self, n_frames: int, random_state: int | np.random.RandomState | None = None) -> Sample:
        """A sequence drawn from the posterior's mean parameters."""
        check_is_fitted(self)
        return sample(self.posterior_, n_frames, check_random_state(random_state))

    @property
    def lag_transitions_(self) -> Floats:
        """(K, K): the posterior mean of p(next lag | lag)."""
        return lag_probabilities(self.posterior_)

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
        size, seen = values.shape[1], ~np.isnan(values)
        counts = np.maximum(seen.sum(axis=0), 1)
        mean = values.sum(axis=0, where=seen) / counts
        centre = mean if self.prior_mean is None else np.full(size, self.prior_mean, float)
        if self.prior_variance is None:
            variance = np.square(values - mean).sum(axis=0, where=seen) / counts / 2
            # A constant feature still needs a proper prior; it borrows a sliver of the others' variance.
            constant = ~(np.fmax.reduce(values) > np.fmin.reduce(values))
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
