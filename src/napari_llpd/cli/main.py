"""`napari-llpd segment` and `napari-llpd apply`."""

import argparse
import atexit
import gc
import sys
import warnings
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..measurement.objects import ObjectSettings
from ..runtime import Stage, watch
from ..runtime.settings import Declaration, Settings
from ..segmentation.settings import SegmentSettings
from .batch import run_batch, summary
from .ledger import TABLES
from .work import ENDINGS, Outcome, Recipe

_RESULTS = """
The folder gets NAME_labels.tif for each file, and table.csv for all. Run the same command again to
resume it, or to add files. The exit status is 1 if a file failed, and 2 if none could be started.
"""
_EXAMPLES = {
    "segment": """
  napari-llpd segment scenes/*.tif --out maps --n-segments 6
  napari-llpd segment nuclei --out counts -n 2 --objects brightest --drop-border
  napari-llpd segment movie*.tif --out labels --axes TYX --format ome.zarr""",
    "apply": """
  napari-llpd apply gland.llpd slides --out results
  napari-llpd apply gland.llpd slides/*.ome.tif --out results --objects gland
  napari-llpd apply crops.llpd tiles --out maps --scheduler tcp://127.0.0.1:8786""",
}
_MAIN_SETTINGS = ("n_segments", "preset", "features", "region_size")
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    # Collecting Numba's and pandas' objects on the way out would take a fifth of a short run.
    atexit.register(gc.freeze)
    given = vars(_parser().parse_args(arguments))

    from tqdm import tqdm

    say = partial(tqdm.write, file=sys.stderr)
    bar_format = "{percentage:3.0f}%|{bar:20}| {elapsed}<{remaining} {desc}"
    bar = tqdm(total=1.0, bar_format=bar_format, leave=False, smoothing=0, miniters=0, disable=None)

    def show(stage: Stage | None) -> None:
        if stage is not None and not bar.disable:
            bar.set_description_str(stage, refresh=False)
            bar.update(max((stage.share or 0) - bar.n, 0) if stage.startswith("File") else 0)

    def report(outcome: Outcome) -> None:
        for line in outcome.lines():
            say(f"{'Failed' if outcome.reason else 'Note'}: {line}")

    options = {"overwrite": given["overwrite"], "scheduler": given["scheduler"], "report": report}
    try:
        with bar, watch(show), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            outcomes = run_batch(given["files"], given["out"], _recipe(given), **options)
    except KeyboardInterrupt:
        say("Interrupted. Run the same command again to resume.")
        return _INTERRUPTED
    except (OSError, TypeError, ValueError) as error:
        say(f"napari-llpd: {error}")
        return 2
    table = given["out"] / TABLES["labels"]
    print(f"{summary(outcomes)}." + f" The table is {table}" * table.exists())
    return int(any(outcome.status == "failed" for outcome in outcomes))


def _recipe(given: dict[str, Any]) -> Recipe:
    def chosen(kind: type[Settings], omit: Collection[str] = ()) -> dict[str, Any]:
        return {name: given[name] for name in kind.declarations() if name in given.keys() - omit}

    return Recipe(
        classifier=given.get("classifier"),
        leave_unknown=given.get("leave_unknown", False),
        settings=chosen(SegmentSettings) | {"weights_folder": given["weights_folder"]},
        share_classes=not given.get("separately"),
        objects=given["objects"],
        object_settings=chosen(ObjectSettings, omit=("seed",)),
        ending=f".{given['format']}",
        axes=given["axes"],
        variable=given["variable"],
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="napari-llpd",
        description="Label many images, and measure them into one table.\n" + _RESULTS,
        epilog="examples:" + "".join(_EXAMPLES.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, help: str, usage: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=help,
            usage=f"napari-llpd {name} {usage} --out FOLDER [options]",
            description=f"{help.capitalize()}.\n{_RESULTS}",
            epilog=f"examples:{_EXAMPLES[name]}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    segment = command("segment", "segment each file, with no labels from you", "FILES...")
    _add_files(segment)
    usual = segment.add_argument_group("segmenting")
    _add_settings(usual, SegmentSettings, _MAIN_SETTINGS)
    usual.add_argument(
        "--separately",
        action="store_true",
        help="Find each file's own materials. By default the files share one set, so that a label "
        "means the same in all, and it is saved as classes.llpd.",
    )
    _add_objects(segment, "Its number, or 'brightest'.")
    others = [name for name in SegmentSettings.declarations() if name not in _MAIN_SETTINGS]
    _add_settings(segment.add_argument_group("further settings"), SegmentSettings, others)

    apply = command("apply", "label each file with a saved classifier", "CLASSIFIER FILES...")
    apply.add_argument("classifier", type=Path, metavar="CLASSIFIER", help="A .llpd file.")
    _add_files(apply)
    apply.add_argument(
        "--leave-unknown", action="store_true", help="Give 0 to pixels unlike every class."
    )
    _add_settings(apply, SegmentSettings, ["no_data"])
    _add_objects(apply, "Its number or its name.")
    return parser


def _add_files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILES", help="Images, folders of images, or patterns.")
    add("-o", "--out", required=True, type=Path, metavar="FOLDER", help="Where the results go.")
    add(
        "--format",
        choices=[ending[1:] for ending in ENDINGS],
        default="tif",
        help="The labels' format. tif, the default, is GeoTIFF for a map and else OME-TIFF. hdr "
        "is an ENVI Classification.",
    )
    add("--overwrite", action="store_true", help="Replace the results that are in the folder.")
    add("--axes", help="The files' axes, such as TYX, ZYX or CYX, if they do not say or are wrong.")
    add("--variable", metavar="NAME", help="Which image to read from files that hold several.")
    add(
        "--weights-folder",
        metavar="FOLDER",
        help="A folder with DINOv2's weights, to work offline.",
    )
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="Spread the files over this Dask cluster, whose workers must see the same paths.",
    )


def _add_objects(parser: argparse.ArgumentParser, how: str) -> None:
    group = parser.add_argument_group("counting objects")
    group.add_argument(
        "--objects",
        metavar="CLASS",
        help=f"Separate this class into objects, for NAME_objects.tif and objects.csv. {how}",
    )
    _add_settings(group, ObjectSettings, [n for n in ObjectSettings.declarations() if n != "seed"])


def _add_settings(group: Any, kind: type[Settings], names: Sequence[str]) -> None:
    """An option for each setting. One that is not given is left to the preset."""
    declarations = kind.declarations()
    for name in names:
        declared = declarations[name]
        flags = ["-n"] * (name == "n_segments") + [f"--{name.replace('_', '-')}"]
        how: dict[str, Any] = {"type": _converter(declared), "metavar": "N"}
        if declared.kind is bool:
            how = {"action": "store_true"}
        elif declared.kind is str:
            how = {"choices": declared.choices}
        elif declared.kind is range:
            how["metavar"] = "START:STOP"
        help = declared.help.replace("%", "%%")
        group.add_argument(*flags, default=argparse.SUPPRESS, help=help, **how)


def _converter(declared: Declaration) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            is_pair = declared.kind is range
            return declared.checked(
                "", [*map(int, text.split(":"))] if is_pair else declared.kind(text)
            )
        except (TypeError, ValueError):
            accepted = declared.accepted.partition(", or None")[0]
            raise argparse.ArgumentTypeError(f"must be {accepted}; got {text!r}") from None

    return convert
