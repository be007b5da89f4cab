"""`cluster_points` as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .cluster import cluster_points
from .distances import check_unmasked
from .settings import ClusterSettings


class LLPDClustering(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """Spectral clustering by longest-leg path distance (LLPD), for clusters of any shape.

    Parameters
    ----------
    n_clusters
        From 1 to 100. None takes the largest eigengap, from 2 to 20 clusters.
    denoising
        "remove" labels sparse points −1, "average" clusters the means of small pre-clusters and
        labels every point, and "none" does neither.
    noise_neighbors, noise_threshold
        When removing, a point is noise if the LLPD to its neighbour of this rank exceeds the
        threshold. None takes the elbow of those distances.
    precluster_size
        When averaging, about this many points make one pre-cluster. None is 0.3 √n.
    bandwidth
        The kernel's width, as a share of the largest LLPD. None takes the widest eigengap.
    n_thresholds, graph_neighbors
        The approximations of the thesis's Algorithm 1, as in `llpd_matrix`.
    random_state
        A seed, a `numpy.random.RandomState`, or None for NumPy's global one.

    Attributes
    ----------
    labels_ : numpy.ndarray
        From 0 for the largest cluster; −1 for removed noise.
    n_clusters_ : int
    eigenvalues_ : numpy.ndarray
        The Laplacian's smallest, ascending.
    clustering_ : Clustering
        The whole result, with the elbow curve and the settings that were chosen.

    Examples
    --------
    >>> points = [[0], [1], [2], [3], [20], [21], [22]]
    >>> LLPDClustering(n_clusters=2).fit(points).predict([[4], [19], [11]]).tolist()
    [0, 1, -1]
    """

    def __init__(
        self,
        n_clusters: int | None = ClusterSettings.n_clusters,
        *,
        denoising: str = ClusterSettings.denoising,
        noise_neighbors: int = ClusterSettings.noise_neighbors,
        noise_threshold: float | None = ClusterSettings.noise_threshold,
        precluster_size: int | None = ClusterSettings.precluster_size,
        bandwidth: float | None = ClusterSettings.bandwidth,
        n_thresholds: int | None = ClusterSettings.n_thresholds,
        graph_neighbors: int | None = ClusterSettings.graph_neighbors,
        random_state: int | np.random.RandomState | None = ClusterSettings.seed,
    ) -> None:
        self.n_clusters = n_clusters
        self.denoising = denoising
        self.noise_neighbors = noise_neighbors
        self.noise_threshold = noise_threshold
        self.precluster_size = precluster_size
        self.bandwidth = bandwidth
        self.n_thresholds = n_thresholds
        self.graph_neighbors = graph_neighbors
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        settings = self.get_params()
        seed = settings.pop("random_state")
        if isinstance(seed, Integral):
            seed = ClusterSettings.declarations()["seed"].checked("random_state", seed)
        else:
            seed = check_random_state(seed).randint(2**31 - 1)
        self.clustering_ = cluster_points(self._checked(X, reset=True), seed=seed, **settings)
        self.labels_ = self.clustering_.labels
        self.n_clusters_ = self.clustering_.n_clusters
        self.eigenvalues_ = self.clustering_.eigenvalues
        self._n_features_out = self.clustering_.n_coordinates
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """Label new points by out-of-sample extension; −1 for noise when that is removed."""
        check_is_fitted(self)
        return self.clustering_.predict(self._checked(X, reset=False))

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Embed new points by out-of-sample extension, in `n_clusters_` − 1 coordinates."""
        check_is_fitted(self)
        return self.clustering_.transform(self._checked(X, reset=False)).astype(np.float64)

    def _checked(self, X: Any, reset: bool) -> NDArray[Any]:
        check_unmasked(X)
        return validate_data(self, X, reset=reset)
