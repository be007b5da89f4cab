"""The jobs that bring the classifier up to date with the strokes and the settings."""

from dataclasses import replace
from functools import partial

from ....classification.classifier import Classifier
from ....classification.settings import ClassifierSettings
from .recent import origin_of
from .teaching import Update
from .tracking import TrackingPanel
from .visibility import hide_for_now

_UNCHANGED = "The features stay as they were"


def start_learning(panel: TrackingPanel) -> bool:
    """Submit the next step of learning. False if none is left."""
    teaching = panel.teaching
    own, has_edits = teaching.classifier.settings, any(image.edits for image in teaching.images)
    if teaching.needs_reteaching and not has_edits and (closed := teaching.closed_lessons):
        panel.revert_settings()
        names = ", ".join(lesson.name for lesson in closed)
        advice = "Show or forget those under Taught on."
        panel.complain(f"{_UNCHANGED}: others need the pixels of {names}. {advice}")
    uses_network = bool(teaching.classifier.lessons) and own.features == "dinov2"
    if uses_network or teaching.settings.features == "dinov2":
        folder = panel.compare.keywords(needs_weights=True).get("weights_folder")
        teaching.settings = replace(teaching.settings, weights_folder=folder)
    if teaching.settings != own and not teaching.classifier.lessons:
        teaching.drop_features()
        teaching.set_classifier(Classifier(**teaching.settings))
    if uses_network and teaching.settings.weights_folder != own.weights_folder:
        _reteach(panel, replace(own, weights_folder=teaching.settings.weights_folder))
    elif has_edits:
        panel.jobs.submit("learn", teaching.learn, partial(_learnt, panel))
    elif teaching.needs_reteaching:
        _reteach(panel, teaching.settings)
    return panel.jobs.has("learn")


def _reteach(panel: TrackingPanel, settings: ClassifierSettings) -> None:
    def work() -> Classifier | ValueError:
        try:
            return panel.teaching.with_settings(settings)
        except ValueError as error:
            return error

    def done(outcome: Classifier | ValueError) -> None:
        if isinstance(outcome, Classifier):
            _learnt(panel, (outcome, []))
        else:
            panel.revert_settings()
            panel.complain(f"{_UNCHANGED}: {outcome}")
            panel.update_soon()

    panel.jobs.submit("learn", work, done)


def _learnt(panel: TrackingPanel, outcome: tuple[Classifier, list[Update]]) -> None:
    teaching, (classifier, updates) = panel.teaching, outcome
    is_new = teaching.set_classifier(classifier)
    if is_new:
        panel.set_notices()
    for update in updates:
        _apply_update(panel, update)
    if is_new:
        teaching.save_soon()
    panel.update_now()


def _apply_update(panel: TrackingPanel, update: Update) -> None:
    image, filled = update.image, update.filled
    del image.edits[: update.n_edits]
    if update.learnt_as is not image.learnt_as:
        image.shown = dict.fromkeys(image.shown)
    image.learnt_as, image.digests, image.problem = update.learnt_as, update.digests, update.problem
    if update.restored and image.source.layer in panel.viewer.layers:
        try:
            _restore(panel, update)
        except ValueError as error:
            filled -= set(update.restored)
            panel.notices.append(f"The earlier strokes teach, but cannot be shown. {error}")
    image.filled = filled if image.layer is not None else frozenset()
    if origin := origin_of(image.source):
        panel.teaching.autosave.origins |= dict.fromkeys(image.digests.values(), origin)


def _restore(panel: TrackingPanel, update: Update) -> None:
    image, viewer = update.image, panel.viewer
    if image.layer is None:
        active = viewer.layers.selection.active
        layer = image.open_layer(viewer)
        layer.mode, viewer.layers.selection.active = "pan_zoom", active
        if image is not panel.current:
            hide_for_now(layer)
    for frame, strokes in update.restored.items():
        image.add(frame, strokes)
