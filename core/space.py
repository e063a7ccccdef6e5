"""Distances in the plane or on the sphere, behind one interface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from .arrays import FloatArray
from .errors import InputError

MAX_LATITUDE = 90 + 1e-9  # allows for rounding
MIN_RELATIVE_MEAN_LENGTH = 1e-6  # of the radius; a shorter mean vector has no reliable direction


@dataclass(frozen=True)
class Space:
    """The plane, or with a `radius` a sphere on which coordinates are longitude and latitude in degrees.

    `embed` returns points whose Euclidean (chord) distances increase with the geodesic ones, so k-d trees apply.
    Distances have the unit of the coordinates in the plane, and that of `radius` on the sphere.
    """

    radius: float | None = None

    def embed(self, coords: FloatArray) -> FloatArray:
        """Return `coords` (n, 2) as Cartesian points: (n, 2) in the plane, (n, 3) on the sphere."""
        if self.radius is None:
            return np.ascontiguousarray(coords, dtype=float)
        if len(coords) and np.abs(coords[:, 1]).max() > MAX_LATITUDE:
            raise InputError("A latitude lies beyond 90 degrees. Give coordinates as longitude, then latitude.")
        lon, lat = np.radians(coords.T)
        return self.radius * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    def unembed(self, points: FloatArray) -> FloatArray:
        """Return the coordinates (n, 2) of embedded `points`. On the sphere, only their directions matter."""
        if self.radius is None:
            return points
        x, y, z = points.T
        return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))

    def convert_chord_to_arc(self, chord: FloatArray) -> FloatArray:
        """Return the geodesic distances for the Euclidean distances `chord` between embedded points."""
        if self.radius is None:
            return chord
        return 2 * self.radius * np.arcsin(np.minimum(chord / (2 * self.radius), 1.0))

    def convert_arc_to_chord(self, distance: float) -> float:
        """Return the Euclidean distance between embedded points at the geodesic `distance`."""
        if self.radius is None:
            return distance
        return float(2 * self.radius * np.sin(min(distance / (2 * self.radius), np.pi / 2)))

    def compute_distances(self, a: FloatArray, b: FloatArray) -> FloatArray:
        """Return the geodesic distances (m, n) between embedded points `a` (m, d) and `b` (n, d); 0 if equal."""
        return self.convert_chord_to_arc(cdist(a, b))

    def compute_squared_distances(self, a: FloatArray, b: FloatArray) -> FloatArray:
        """Return the squares of `compute_distances` for `a` and `b`."""
        if self.radius is None:
            return cdist(a, b, "sqeuclidean")
        distances = self.compute_distances(a, b)
        return np.square(distances, out=distances)

    def compute_centre(self, points: FloatArray) -> FloatArray:
        """Return the mean (1, d) of embedded `points` (n, d), projected onto the sphere if there is one."""
        mean = points.mean(axis=0, keepdims=True)
        if self.radius is None:
            return mean
        length = np.linalg.norm(mean)
        return mean * (self.radius / length) if length > MIN_RELATIVE_MEAN_LENGTH * self.radius else points[:1]


PLANE = Space()
EARTH_RADIUS_METRES = 6_371_000.0
EARTH = Space(EARTH_RADIUS_METRES)
