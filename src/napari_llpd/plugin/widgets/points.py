"""The Cluster points widget."""

from typing import Any

import napari.viewer
import numpy as np
from napari.layers import Points

from ...points.cluster import Clustering, cluster_points
from ...points.settings import ClusterSettings
from ..controls.basic import Count, Fold, button
from ..controls.form import SettingsForm
from ..controls.plot import Curve, Plot, eigenvalue_curve
from ..layers.palette import COLOURS
from ..layers.world import to_world
from .panel import Panel, counted

COLUMN = "llpd_cluster"
_NOISE_COLOUR = (0.5, 0.5, 0.5, 0.6)
_THRESHOLD_COLOUR = (0.9, 0.3, 0.3, 1.0)
_ELBOW_POINTS = 400


class PointsWidget(Panel):
    """Cluster a Points layer by position, and colour it by cluster."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(viewer)
        self.points = self.layer_choice("Points", "The layer to cluster by position.", Points)
        self.counter = Count(ClusterSettings.declarations()["n_clusters"])
        self.form = SettingsForm(ClusterSettings, omit=["n_clusters"])
        self.head.add(self.points, self.counter)
        self.form.lay_out(self.head, ["denoising"])
        settings = Fold("Settings")
        self.form.lay_out(settings.rows)
        settings.rows.add(button("Reset", "Go back to the usual values.", self.reset))
        self.elbow, self.eigenvalues = Plot("LLPD to the K-th neighbour"), Plot("eigenvalue")
        self.elbow.setToolTip("Points above the red line are noise.")
        self._elbow_fold = Fold("Elbow", self.elbow, is_open=True)
        self._inspect_fold = Fold("Inspect", self.eigenvalues)
        self.body.add(settings, self._elbow_fold, self._inspect_fold)
        self.body.set_visible(False, self._elbow_fold, self._inspect_fold)
        self.warm_up(lambda: cluster_points(np.random.default_rng(0).random((200, 2))))
        self.form.edited.connect(self._hide_unused)
        self._hide_unused()

    def reset(self) -> None:
        self.form.write(self.form.defaults)
        self._hide_unused()

    def start(self) -> None:
        layer = self.points.value
        if layer is None:
            raise ValueError("Add or open a Points layer first.")
        self.inputs = (layer,)
        data, settings = layer.data.copy(), self.form.read() | {"n_clusters": self.counter.wanted}
        # Without the shift, and in one unit.
        matrix = to_world(layer, [layer.units[-1]] * layer.ndim)[:-1, :-1]

        def work() -> tuple[Clustering, Any]:
            result = cluster_points(data @ matrix.T, **settings)
            colours = COLOURS[result.labels % len(COLOURS)]
            colours[result.labels < 0] = _NOISE_COLOUR
            return result, colours

        def done(value: tuple[Clustering, Any]) -> None:
            result, colours = value
            if not np.array_equal(layer.data, data):
                raise ValueError(f"{layer.name} changed during the run. Run again.")
            layer.features = layer.features.assign(**{COLUMN: result.labels})
            layer.face_color = colours
            layer.metadata.update(result=result, settings=dict(result.settings))
            self.counter.report(result.n_clusters)
            self.form.report(result.settings)
            self._plot(result)
            noise = counted(int(np.sum(result.labels < 0)), "noise point")
            self.finish(f"{counted(result.n_clusters, 'cluster')} and {noise}")

        self.jobs.submit("run", work, done)

    def _plot(self, result: Clustering) -> None:
        self.body.set_visible(True, self._inspect_fold)
        self.body.set_visible(result.elbow is not None, self._elbow_fold)
        self.eigenvalues.draw([eigenvalue_curve(result.eigenvalues, result.n_clusters)], "number")
        if result.elbow is not None:
            distances, threshold = result.elbow.distances, result.elbow.threshold
            ranks = np.unique(np.linspace(0, len(distances) - 1, _ELBOW_POINTS).astype(int))
            line = Curve(ranks[[0, -1]], np.full(2, threshold), _THRESHOLD_COLOUR)
            self.elbow.draw([Curve(ranks, distances[ranks]), line], "points, sorted")

    def _hide_unused(self) -> None:
        denoising = self.form.controls["denoising"].value
        idle = set() if denoising == "average" else {"precluster_size"}
        self.form.hide(
            idle if denoising == "remove" else idle | {"noise_neighbors", "noise_threshold"}
        )
