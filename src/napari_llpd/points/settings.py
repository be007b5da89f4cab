"""The settings of point clustering."""

from dataclasses import dataclass

from ..runtime.settings import Settings, setting

MAX_CLUSTERS = 100
MIN_BANDWIDTH = 1e-12


@dataclass(frozen=True, kw_only=True)
class ClusterSettings(Settings):
    """How a table of points is denoised and clustered."""

    n_clusters: int | None = setting(
        None,
        int,
        "Clusters",
        "How many clusters to find. Automatic takes the largest eigengap, from 2 to 20 clusters.",
        low=1,
        high=MAX_CLUSTERS,
        unset="automatic",
    )
    denoising: str = setting(
        "remove",
        str,
        "Denoising",
        "Remove the points that are far from any crowd and label them −1, average the points "
        "in pre-clusters of about equal size, or do neither.",
        choices=("remove", "average", "none"),
    )
    noise_neighbors: int = setting(
        10,
        int,
        "Noise neighbours",
        "When removing, a point is judged by the LLPD to its neighbour of this rank. "
        "Higher removes larger clumps of noise; keep it below the size of the smallest cluster.",
        low=1,
        high=1_000_000,
    )
    noise_threshold: float | None = setting(
        None,
        float,
        "Noise threshold",
        "When removing, a point is noise if that LLPD exceeds this, in the points' units. "
        "Automatic takes the elbow of the sorted distances.",
        low=0,
        unset="automatic",
    )
    precluster_size: int | None = setting(
        None,
        int,
        "Pre-cluster size",
        "When averaging, about this many points make one pre-cluster. Larger averages out more "
        "noise; smaller follows thinner shapes.",
        low=1,
        high=1_000_000,
        unset="automatic",
    )
    bandwidth: float | None = setting(
        None,
        float,
        "Bandwidth",
        "The kernel's width, as a share of the largest LLPD after denoising. "
        "Automatic takes the one with the widest eigengap.",
        low=MIN_BANDWIDTH,
        high=10,
        unset="automatic",
    )
    n_thresholds: int | None = setting(
        None,
        int,
        "Thresholds",
        "Round LLPD up to this many levels, as the thesis's Algorithm 1 does.",
        low=1,
        high=1_000_000,
        unset="exact",
    )
    graph_neighbors: int | None = setting(
        None,
        int,
        "Graph neighbours",
        "Let paths step only to this many nearest points, as the thesis's Algorithm 1 does.",
        low=1,
        high=100,
        unset="all points",
    )
