"""Labels for many files, and one table."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from ..runtime import checkpoint, map_with_progress
from .inputs import Item, find_files, named
from .ledger import CLASSES, TABLES, WAY_OUT, Ledger, digest
from .shared_classes import SharedClasses, find_shared_classes
from .work import Outcome, Recipe, Work, class_named

Report = Callable[[Outcome], None]

_POLL_SECONDS = 0.05
_CONNECT_SECONDS = 10


def run_batch(
    files: Iterable[str | os.PathLike[str]],
    folder: str | os.PathLike[str],
    recipe: Recipe,
    *,
    overwrite: bool = False,
    scheduler: str | None = None,
    report: Report = lambda outcome: None,
) -> list[Outcome]:
    """Label each file into `folder`, going on from where an earlier run of this recipe stopped.

    A bad file is an outcome, which `report` is told at once. An error is raised only if no file
    can be started. The tables are written even if the run is interrupted.
    """
    ledger = Ledger(Path(os.path.abspath(Path(folder).expanduser())))  # noqa: PTH100
    work = _loaded(Work(recipe, ledger.folder))
    items = _items(find_files(files), ledger)
    outcomes: list[Outcome] = []

    def tell(outcome: Outcome) -> None:
        outcomes.append(outcome)
        report(outcome)

    with _cluster(scheduler) as client:
        _open(ledger, recipe, items, overwrite)
        inputs, to_do = {item.path for item in items}, []
        for item in items:
            checkpoint()
            outcome = _settled(item, work, ledger, inputs, overwrite)
            if outcome is None:
                to_do.append(item)
            else:
                tell(outcome)
        try:
            if to_do and recipe.classifier is None and recipe.share_classes:
                shared = _shared_classes(to_do, work, ledger, overwrite)
                is_one_of_many = len(items) > 1 or bool(ledger.done_stems())
                work = replace(work, shared=shared, is_one_of_many=is_one_of_many)
            if client is None:
                map_with_progress(lambda item: tell(work(item)), to_do, "File")
            else:
                _on_cluster(client, work, to_do, tell)
            ledger.save(is_replacing=False)
        finally:
            ledger.write_tables()
    return outcomes


def summary(outcomes: Sequence[Outcome]) -> str:
    """Such as "3 labelled, 1 failed"."""
    words = {"done": "labelled", "skipped": "done before", "failed": "failed"}
    counts = {word: sum(o.status == status for o in outcomes) for status, word in words.items()}
    return ", ".join(f"{n:,} {word}" for word, n in counts.items() if n)


def _loaded(work: Work) -> Work:
    if work.recipe.classifier is None:
        return work
    from ..classification.classifier import Classifier

    classifier = Classifier.load(work.recipe.classifier, weights_folder=work.weights)
    if work.recipe.objects is not None:
        class_named(classifier, work.recipe.objects)
    return replace(work, classifier=classifier)


def _items(paths: list[Path], ledger: Ledger) -> list[Item]:
    """The files with their names. One that the folder knows keeps the name that it has there."""
    own = {path.with_suffix("") for path in ledger.outputs()}
    items = named([path for path in paths if path.with_suffix("") not in own])
    if not items:
        raise ValueError("There is no image among the files.")
    known = ledger.sources()
    # A file that is gone from its place may have been moved, and be among these.
    taken = {stem.casefold() for source, stem in known.items() if (ledger.folder / source).exists()}
    for index, item in enumerate(items):
        source = ledger.source_of(item)
        if (stem := known.get(source)) is None:
            numbered = (f"{item.stem}_{number}" for number in count(2))
            stem = next(s for s in chain([item.stem], numbered) if s.casefold() not in taken)
            taken.add(stem.casefold())
        items[index] = item if stem == item.stem else Item(item.path, source, stem)
    return items


def _open(ledger: Ledger, recipe: Recipe, items: list[Item], overwrite: bool) -> None:
    """Check that the folder's results go with this recipe, or set them aside if asked to."""
    new, old = recipe.as_text(), ledger.state.get("recipe", {})
    if not overwrite:
        if new != old and ledger.done_stems():
            changed = [key for key in sorted(new | old) if new.get(key) != old.get(key)]
            was = (f"{key.replace('_', ' ')} was {old.get(key, 'not set')}" for key in changed)
            raise FileExistsError(
                f"{ledger.folder} holds results that were made in another way: "
                f"{', '.join(was)}. {WAY_OUT}"
            )
        for name in TABLES.values():
            ledger.check_own(name)
    elif new != old or not ledger.state.get("is_replacing"):
        for stem in ledger.stems() if new != old else (item.stem for item in items):
            ledger.reopen(stem)
    ledger.save(recipe=new, is_replacing=overwrite)


def _settled(
    item: Item, work: Work, ledger: Ledger, inputs: set[Path], overwrite: bool
) -> Outcome | None:
    """What becomes of a file that is not to be worked on."""
    entry, outputs = ledger.entry(item.stem) or {}, work.outputs(item).values()
    reason = ""
    if not item.path.exists():
        reason = "It does not exist."
    elif ledger.is_done(item.stem):
        if entry["stamp"] == item.stamp():
            return Outcome(item.title, "skipped")
        reason = "" if overwrite else f"It has changed since its labels were made. {WAY_OUT}"
    for path in outputs:
        if path in inputs:
            reason = f"Its labels would replace {path.name}, which is one of the images."
        elif path.exists() and not (overwrite or entry.get("is_writing")):
            reason = reason or f"{path.name} exists. {WAY_OUT}"
    return Outcome(item.title, "failed", reason) if reason else None


def _shared_classes(
    items: list[Item], work: Work, ledger: Ledger, overwrite: bool
) -> SharedClasses | None:
    """The classes of the files that are done already, or else new ones."""
    from ..classification.classifier import Classifier

    if ledger.done_stems():
        if not (shared := ledger.state.get("shared")):
            return None
        path = ledger.folder / CLASSES
        if not path.exists() or digest(path) not in ledger.state["digests"][CLASSES]:
            raise FileExistsError(
                f"{path}, which the files that are done were labelled with, is gone or changed. "
                f"{WAY_OUT}"
            )
        return SharedClasses(Classifier.load(path, weights_folder=work.weights), *shared)
    found = find_shared_classes(items, work.read, work.recipe.settings) if items[1:] else None
    if found is not None:
        if not overwrite:
            ledger.check_own(CLASSES)
        ledger.put(CLASSES, found.classifier.save)
    ledger.save(shared=found and found[1:])
    return found


def _cluster(address: str | None) -> Any:
    if not address:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("A scheduler needs Dask's client: pip install distributed") from None
    return Client(address, set_as_default=False, timeout=_CONNECT_SECONDS)


def _on_cluster(client: Any, work: Work, items: list[Item], tell: Report) -> None:
    """Keep each of the cluster's threads busy with one file, and one more waiting."""
    waiting, n_done = iter(items), 0
    running: dict[Any, Item] = {}
    shared = client.submit(_itself, work, pure=False)
    try:
        while n_done < len(items):
            checkpoint(f"File {n_done + 1} of {len(items)}", n_done / len(items))
            room = 2 * max(sum(client.nthreads().values()), 1) - len(running)
            for item in islice(waiting, max(room, 0)):
                running[client.submit(Work.__call__, shared, item, True, pure=False)] = item
            time.sleep(_POLL_SECONDS)
            for future in [future for future in running if future.done()]:
                title, n_done = running.pop(future).title, n_done + 1
                try:
                    outcome = future.result()
                except Exception as error:
                    outcome = Outcome(title, "failed", f"The cluster lost it: {error!r}")
                tell(outcome)
    finally:
        client.cancel([shared, *running])


def _itself(work: Work) -> Work:
    return work
