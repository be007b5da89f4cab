import dask.array as da
import numpy as np

from napari_llpd.images.raster import as_raster
from napari_llpd.tiling.digests import image_digest


def test_one_pixel_tells_large_images_apart_however_they_are_stored():
    image = np.zeros((2100, 2300), np.uint16)
    before = image_digest(as_raster(image))
    image[2090, 7] = 1
    forms = image, image.astype(">u2"), np.asfortranarray(image), da.from_array(image, 900)
    (after,) = {image_digest(as_raster(form)) for form in forms}
    assert after != before
