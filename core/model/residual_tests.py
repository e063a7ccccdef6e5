"""Tests of a regression's residuals for unequal variance and for normality."""

from __future__ import annotations

from dataclasses import dataclass
from math import nan

import numpy as np
from scipy import special

from ..arrays import FloatArray
from .ols import DesignQr


@dataclass(frozen=True)
class ChiSquaredTest:
    statistic: float
    degrees_of_freedom: int

    @property
    def p_value(self) -> float:
        return float(special.chdtrc(self.degrees_of_freedom, self.statistic)) if self.degrees_of_freedom else nan


def compute_breusch_pagan(qr: DesignQr, residuals: FloatArray) -> ChiSquaredTest:
    """Test whether the squares of `residuals` (n,) depend on the unweighted design `qr`.

    This is Koenker's (1981) studentised form of Breusch and Pagan's (1979) test, which does not assume normality.
    """
    squares = residuals**2 - np.mean(residuals**2)
    total = float(squares @ squares)
    r2 = float(np.sum((qr.basis.T @ squares) ** 2)) / total if total else nan
    return ChiSquaredTest(len(residuals) * r2, len(qr.centre))


def compute_jarque_bera(residuals: FloatArray) -> ChiSquaredTest:
    """Test the skewness and kurtosis of `residuals` (n,) against the normal's (Jarque and Bera 1980)."""
    if not residuals.std():
        return ChiSquaredTest(nan, 2)
    z = (residuals - residuals.mean()) / residuals.std()
    squares = z * z
    skewness = np.mean(squares * z)
    excess_kurtosis = np.mean(squares * squares) - 3
    return ChiSquaredTest(float(len(z) / 6 * (skewness**2 + excess_kurtosis**2 / 4)), 2)
