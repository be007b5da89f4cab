"""GeoTIFF and the other georeferenced rasters, through GDAL."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from .. import record
from ..errors import reporting_damage
from ..stored import Step, Stored
from .bands import wavelengths_in

DRIVERS = {".jp2": "JP2OpenJPEG", ".vrt": "VRT"}
WORLD_FILES = (".tfw", ".pgw", ".jgw", ".wld")


def has_world_file(path: Path) -> bool:
    """GDAL's name for it has the first and last letters of the image's ending."""
    endings = (f".{path.suffix[1]}{path.suffix[-1]}w".lower(), ".wld")
    return any(path.with_suffix(name).is_file() for e in endings for name in (e, e.upper()))


def read_map(path: Path, driver: str | None = None) -> Stored:
    """Describe a raster and its overviews."""
    from rasterio.enums import MaskFlags

    driver = driver or DRIVERS[path.suffix.lower()]
    with reporting_damage(path), open_dataset(path.absolute(), driver) as dataset:
        roles = [role.name for role in dataset.colorinterp]
        # A mask that is stored apart is read as if it were alpha.
        has_mask = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
        n_bands = dataset.count - (dataset.count > 1 and roles[-1] == "alpha" and not has_mask)
        where, steps = placement(dataset)
        fields = {"no_data": dataset.nodata, "rgb": roles[:n_bands] == ["red", "green", "blue"]}
        has_alpha = has_mask or n_bands < dataset.count
        # Colour keeps its alpha, which a list of three entries would not fit.
        if not (fields["rgb"] and has_alpha):
            fields |= _bands(dataset, n_bands, roles)
        if dataset.count == 1:
            fields |= _classes(dataset, roles[0] == "palette")
        overviews = [None, *range(len(dataset.overviews(1)))]
        levels = [_Windows.of(path.absolute(), driver, level, has_mask) for level in overviews]
        recorded = dataset.tags().get(record.KEY)
    stored = Stored(path, levels, "CYX", fields | where, steps, has_alpha)
    return record.with_record(stored, recorded)


def open_dataset(path: Path | str, driver: str, **options: Any) -> Any:
    """`rasterio.open`, without its warning about images that lie on no map."""
    import rasterio

    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    return rasterio.open(path, driver=driver, **options)


def placement(dataset: Any) -> tuple[dict[str, Any], dict[str, Step]]:
    """A Cube's `crs` and `transform`, and the size of a pixel on the map."""
    crs, transform = dataset.crs or None, dataset.transform
    if transform.is_identity or transform.is_degenerate or not np.isfinite(transform[:6]).all():
        return {}, {}
    unit = None if crs is None else crs.units_factor[0]
    along_x, along_y = (math.hypot(*vector) for vector in transform.column_vectors[:2])
    steps = {"Y": Step(along_y, unit), "X": Step(along_x, unit)}
    return {"crs": crs, "transform": transform}, steps


def _bands(dataset: Any, n_bands: int, roles: list[str]) -> dict[str, Any]:
    gains, offsets = np.array(dataset.scales[:n_bands]), np.array(dataset.offsets[:n_bands])
    fields: dict[str, Any] = {
        "gains": gains if np.any(gains != 1) else None,
        "offsets": offsets if offsets.any() else None,
    }
    if n_bands == 1:
        return fields
    if all(names := dataset.descriptions[:n_bands]):
        fields |= {"band_names": names} | wavelengths_in(names)
    if {"red", "green", "blue"} <= set(roles):
        fields["default_bands"] = tuple(map(roles.index, ("red", "green", "blue")))
    tags = [
        {
            key.lower(): text
            for ns in (None, "IMAGERY")
            for key, text in dataset.tags(band, ns).items()
        }
        for band in range(1, n_bands + 1)
    ]
    units = tags[0].get("wavelength_units", dataset.tags().get("wavelength_units"))
    for key, unit in (("central_wavelength_um", "µm"), ("wavelength", units)):
        if np.isfinite(values := _numbers(tags, key)).all():
            fields |= {"wavelengths": values, "wavelength_units": unit}
    return fields | {"bad_bands": tuple(np.flatnonzero(_numbers(tags, "bbl") == 0).tolist())}


def _numbers(tags: list[dict[str, str]], key: str) -> np.ndarray:
    try:
        return np.array([float(band.get(key, "nan")) for band in tags])
    except ValueError:
        return np.full(len(tags), np.nan)


def _classes(dataset: Any, has_palette: bool) -> dict[str, Any]:
    """A map with a palette or categories holds classes. GDAL keeps their names in a second file."""
    sidecar = Path(f"{dataset.name}.aux.xml")
    listed = ElementTree.parse(sidecar).iter("Category") if sidecar.is_file() else ()
    names = {label: entry.text for label, entry in enumerate(listed) if label and entry.text}
    palette = dataset.colormap(1) if has_palette else {}
    # A palette is padded with black to its full length.
    colours = {label: rgba[:3] for label, rgba in palette.items() if label and any(rgba[:3])}
    return {"class_names": names, "class_colours": colours} if names or has_palette else {}


@dataclass(frozen=True)
class _Windows:
    """A raster's (bands, rows, columns). Each read opens the file, so any process can make it."""

    path: Path
    driver: str
    overview: int | None
    has_mask: bool
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...]

    @classmethod
    def of(cls, path: Path, driver: str, overview: int | None, has_mask: bool) -> "_Windows":
        with open_dataset(path, driver, overview_level=overview) as dataset:
            shape = (dataset.count + has_mask, *dataset.shape)
            dtype = np.dtype("complex64" if "complex" in dataset.dtypes[0] else dataset.dtypes[0])
            chunks = (shape[0], *dataset.block_shapes[0])
        return cls(path, driver, overview, has_mask, shape, dtype, chunks)

    def __getitem__(self, key: tuple[int | slice, ...]) -> np.ndarray:
        # Dask folds a view's integers and strides into the key.
        spans = [range(length)[part] for length, part in zip(self.shape, key, strict=True)]
        bands, rows, columns = (range(s, s + 1) if isinstance(s, int) else s for s in spans)
        if not (bands and rows and columns):
            return np.broadcast_to(self.dtype.type(0), self.shape)[key]
        window = tuple((min(span), max(span) + 1) for span in (rows, columns))
        with open_dataset(self.path, self.driver, overview_level=self.overview) as dataset:
            if self.has_mask:
                opaque = np.array(
                    np.iinfo(self.dtype).max if self.dtype.kind != "f" else 1, self.dtype
                )
                alpha = (dataset.read_masks([1], window=window) > 0) * opaque
                values = np.concatenate([dataset.read(window=window), alpha])[list(bands)]
            else:
                values = dataset.read([band + 1 for band in bands], window=window)
        values = values[:, :: rows.step, :: columns.step]
        return values[tuple(0 if isinstance(span, int) else slice(None) for span in spans)]
