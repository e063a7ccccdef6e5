"""Distance-decay kernels, as functions of u = distance / radius."""

from __future__ import annotations

from dataclasses import dataclass
from math import log

import numpy as np

from ..arrays import FloatArray

NEGLIGIBLE_WEIGHT = 1e-14  # kernels without compact support are truncated at this weight


@dataclass(frozen=True)
class Kernel:
    """The weight (1 - u^power)^degree for u up to 1 or, if `rate` is positive, exp(-rate u^power) for all u."""

    name: str
    power: int
    degree: int = 0
    rate: float = 0.0

    @property
    def is_compact(self) -> bool:
        """Whether the weight is zero for u above 1."""
        return self.rate == 0

    @property
    def support_radius(self) -> float:
        """The u beyond which weights are zero or negligible."""
        if self.is_compact:
            return 1.0
        return (-log(NEGLIGIBLE_WEIGHT) / self.rate) ** (1 / self.power)

    @property
    def is_polynomial(self) -> bool:
        """Whether the weight inside the support is a polynomial in planar coordinates."""
        return self.is_compact and self.power == 2

    def evaluate_polynomial(self, squared_distances: FloatArray, radii: FloatArray) -> FloatArray:
        """Return a polynomial kernel at `squared_distances`, without truncation at `radii`."""
        return (1 - squared_distances / radii**2) ** self.degree

    def compute_distance_powers(self, squared_distances: FloatArray) -> FloatArray:
        """Return distance^power from `squared_distances`. It does not depend on the radius, so it can be reused."""
        if self.power == 2:
            return squared_distances
        distances = np.sqrt(squared_distances)
        if self.power == 1:
            return distances
        return np.multiply(distances, squared_distances, out=distances)

    def compute_weights(
        self, distance_powers: FloatArray, radii: FloatArray, out: FloatArray | None = None
    ) -> FloatArray:
        """Return the weights for `distance_powers` and `radii`, which broadcast together, in `out` if given."""
        if not self.is_compact:
            exponents = np.multiply(distance_powers, -self.rate / radii**self.power, out=out)
            return np.exp(exponents, out=exponents)
        values = np.multiply(distance_powers, -1.0 / radii**self.power, out=out)
        if self.degree == 0:
            return np.greater_equal(values, -1.0, out=values)
        values += 1.0
        values.clip(0.0, 1.0, out=values)  # twice as fast as np.maximum
        return np.multiply(values, values if self.degree == 2 else np.square(values), out=values)


KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel("bisquare", power=2, degree=2),
        Kernel("gaussian", power=2, rate=0.5),
        Kernel("exponential", power=1, rate=1.0),
        Kernel("tricube", power=3, degree=3),
        Kernel("boxcar", power=2),
    )
}
