"""Spatial, temporal and grouped fold assignment."""

import numpy as np

from geovariate.core.model.folds import assign_group_folds, assign_spatial_folds, assign_temporal_folds
from geovariate.core.space import EARTH, PLANE

TRANSECT = np.column_stack([np.arange(100.0), np.zeros(100)]).repeat(3, axis=0)  # three rows at each point


def test_spatial_folds_are_contiguous_and_of_equal_size():
    folds_by_segment = assign_spatial_folds(TRANSECT, PLANE, 5).reshape(5, 60)
    assert (folds_by_segment == folds_by_segment[:, :1]).all()
    assert sorted(folds_by_segment[:, 0]) == [0, 1, 2, 3, 4]


def test_spatial_folds_are_contiguous_across_antimeridian():
    longitudes = (TRANSECT[:, 0] / 10 + 355) % 360 - 180
    folds = assign_spatial_folds(np.column_stack([longitudes, TRANSECT[:, 1]]), EARTH, 5)
    assert np.count_nonzero(np.diff(folds)) == 4


def test_coincident_points_share_spatial_fold():
    assert sorted(set(assign_spatial_folds(TRANSECT[:9], PLANE, 5))) == [0, 1, 2]


def test_temporal_folds_are_contiguous():
    row_indices = np.arange(40)[::-1]
    np.testing.assert_array_equal(assign_temporal_folds(row_indices // 2, 4), row_indices // 10)


def test_group_folds_are_balanced_without_splitting_groups():
    groups = np.repeat(list("abcde"), [6, 3, 3, 4, 2])
    folds = assign_group_folds(groups, 3, seed=1)
    assert np.bincount(folds).tolist() == [6, 6, 6]
    assert len(set(zip(groups, folds, strict=True))) == 5
