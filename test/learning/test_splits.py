import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tc_perception.learning import splits

KEYS = st.lists(st.integers(0, 4), min_size=1, max_size=80).map(np.array)


@given(KEYS, st.integers(5, 60))
def test_a_sample_fills_the_limit_and_keeps_every_key(keys, limit):
    rows = splits.even_sample(limit, keys, np.arange(len(keys)) % 3)
    assert len(set(rows)) == len(rows) == min(len(keys), limit)
    assert set(keys[rows]) == set(keys)


def test_a_sample_keeps_a_small_session_whole():
    labels, sessions = np.arange(4000) % 2, np.arange(4000) >= 3990
    rows = splits.even_sample(100, labels, sessions)
    assert (len(rows), sessions[rows].sum(), labels[rows].sum()) == (100, 10, 50)


@given(KEYS)
def test_every_row_is_in_one_fold(keys):
    codes = splits.in_order_of_appearance(keys)[1]
    images = np.random.default_rng(0).integers(2, size=(len(keys), 2)).astype(np.float32)
    folds = splits.near_duplicate_folds(codes, images)
    assert sorted(np.concatenate(folds)) == list(range(len(keys)))


def test_near_duplicates_share_a_fold():
    images = np.tile(np.random.default_rng(0).random((10, 300), np.float32), (2, 1))
    folds = splits.near_duplicate_folds(np.arange(20) % 2, images + np.float32(0.001))
    assert sorted(fold.tolist() for fold in folds) == [[row, row + 10] for row in range(10)]


def test_a_parked_camera_is_cut_into_folds_beside_many_lone_rows():
    images = np.random.default_rng(0).random((105, 300), np.float32)
    images[:5], groups = images[0], np.maximum(np.arange(105), 4)
    folds = splits.near_duplicate_folds(np.zeros(105, int), images, groups)
    assert max((fold < 5).sum() for fold in folds) == 1


def test_consecutive_folds_cut_each_key_by_itself():
    assert splits.consecutive_folds(2, np.array(list("aabbaabb"))).tolist() == [0] * 4 + [1] * 4
