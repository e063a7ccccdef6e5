"""A survey's extent, and its coordinate transformations for directions, trends and model distances."""

from __future__ import annotations

from math import pi

import numpy as np

from ..arrays import FloatArray
from ..errors import InputError
from ..space import PLANE, Space
from ..spatial.projections import project_azimuthal_equidistant
from .anisotropy import Anisotropy

MAX_DIRECTIONAL_RADIUS_RADIANS = 0.34  # within this, the scale error of the local projection is below 2 %


class SurveyGeometry:
    """The geometry of the observations at `coords` (n, 2) in `space`, under `anisotropy`.

    Attributes:
        input_space: The space of `coords`.
        model_space: The space in which the variogram model's distances are measured.
        radius: The maximum distance of an observation from the centre.
        diagonal: The length of the bounding box's diagonal.
        has_directions: Whether the extent is small enough for an azimuth to be comparable throughout it.

    Raises:
        InputError: If the model is anisotropic and `has_directions` is false.
    """

    def __init__(self, coords: FloatArray, space: Space, anisotropy: Anisotropy) -> None:
        self.anisotropy = anisotropy
        self.input_space = space
        self.model_space = space if anisotropy.is_isotropic else PLANE
        self._centre = space.compute_centre(space.embed(coords))[0]
        planar_coords = self.project_to_plane(coords)
        self.radius = float(np.linalg.norm(planar_coords, axis=1).max())
        max_distance = pi * (space.radius or np.inf)
        self.diagonal = min(float(np.linalg.norm(np.ptp(planar_coords, axis=0))), max_distance)
        self.has_directions = space.radius is None or self.radius <= MAX_DIRECTIONAL_RADIUS_RADIANS * space.radius
        if not (anisotropy.is_isotropic or self.has_directions):
            raise InputError(
                f"The data extend {self.radius / 1000:,.0f} km from their centre, too much of the globe for one "
                "anisotropy direction. Set ANISOTROPY_RATIO to 1, or use a smaller region."
            )

    def project_to_plane(self, coords: FloatArray) -> FloatArray:
        """Return east and north (m, 2) of `coords` (m, 2) from the centre; azimuthal equidistant on the sphere."""
        if self.input_space.radius is None:
            return coords - self._centre
        return project_azimuthal_equidistant(self.input_space.embed(coords), self._centre, self.input_space.radius)

    def transform_to_model_space(self, coords: FloatArray) -> FloatArray:
        """Return `coords` (m, 2) as coordinates (m, 2) of `model_space`, in which the model is isotropic."""
        if self.anisotropy.is_isotropic:
            return coords
        return self.anisotropy.transform_coords(self.project_to_plane(coords))

    def embed_coords(self, coords: FloatArray) -> FloatArray:
        """Return `coords` (m, 2) as Cartesian points (m, d) of `model_space`."""
        return self.model_space.embed(self.transform_to_model_space(coords))
