"""Values whose squares leave float64's range get the right answer or a clear error."""

import numpy as np
import pytest

import napari_llpd as nl

LABELS = np.array([[1, 1, 2, 2]] * 2)
SPECTRA = np.array([[3.0, 1, 1], [1, 2, 4]])
DATA = SPECTRA.T[:, LABELS - 1] * [0.5, 1.5, 0.5, 1.5]

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_means_and_angles_are_right(scale):
    cube = nl.Cube(DATA * scale, 0)
    np.testing.assert_allclose(nl.measure(LABELS, cube)["mean 2"], SPECTRA[:, 2] * scale)
    np.testing.assert_allclose(nl.identify(LABELS, SPECTRA, cube)["angle (°)"], 0, atol=1e-5)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize(
    "job",
    [
        lambda cube: nl.measure(LABELS, cube, intensities="sd"),
        lambda cube: nl.unmix(cube, SPECTRA),
        lambda cube: nl.reflectance(cube, cube),
    ],
)
def test_what_cannot_be_worked_out_is_refused(job, scale):
    with pytest.raises(ValueError, match=r"values of about \de.200.*Rescale"):
        job(nl.Cube(DATA * scale, 0))


def test_endmembers_are_not_taken_for_deleted_values():
    with pytest.raises(ValueError, match=r"label 1 has values beyond 1e\+30"):
        nl.endmembers(LABELS, nl.Cube(DATA * 1e200, 0))
