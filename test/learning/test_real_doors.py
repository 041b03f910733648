"""The classifier and the edges encoder on public photos."""

import csv
from functools import cache
from itertools import groupby

import cv2
import numpy as np
import pytest

from tc_perception import TCClassifier, encode
from tc_perception.sensing.edges import edge_features
from tc_perception.sensing.pictures import read_image_file

ENCODERS = pytest.mark.parametrize("encoder", ["grid", "edges"])


@cache
def photos(folder):
    """Pictures and labels, in file-name order."""
    paths = sorted(folder.glob("*/*.jpg"), key=lambda path: path.name)
    pictures = [cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB) for path in paths]
    return pictures, np.array([path.parent.name for path in paths])


def vectors(pictures, encoder="grid"):
    return np.stack([encode(picture, encoder=encoder) for picture in pictures])


def five_of_each(y, spread=True):
    members = (np.flatnonzero(y == label) for label in ("open", "closed"))
    return np.hstack(
        [m[np.linspace(0, len(m) - 1 if spread else 4, 5).astype(int)] for m in members]
    )


def confirmed(labels):
    runs = [label for label, run in groupby(labels) if label != "unknown" and len(list(run)) >= 3]
    return [label for label, _ in groupby(runs)]


@ENCODERS
@pytest.mark.parametrize("spread", [True, False])
def test_five_frames_a_label_give_closed_open_closed(shared_data, encoder, spread):
    pictures, y = photos(shared_data / "doors/bus_video")
    X, taught = vectors(pictures, encoder), five_of_each(y, spread)
    scans = np.minimum(np.load(shared_data / "tables/wall_following_24.npz")["X"] / 5, 1)
    noises = [scans[start : start + len(X)] for start in range(0, 5000, 500)]
    for Z in [X, *(np.hstack([X, noise]) for noise in noises)]:
        labels = TCClassifier(encoder).fit(Z[taught], y[taught]).decide(Z)
        assert confirmed(labels) == ["closed", "open", "closed"]
        assert np.sum((labels != y) & (labels != "unknown")) < 3


def nothing_to_see(door, rng):
    height, width, _ = door.shape
    down, across = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    vignette = (1 - 0.2 * (down**2 + across**2))[..., None]
    yield from (np.ones_like(door) * level for level in (0, 128, 255))
    yield from (vignette * paint for paint in ((200, 190, 170), (90, 90, 100), (40, 8, 5)))
    yield door * 0.04
    for coat in ((30, 30, 45), (180, 40, 40), (220, 220, 210)):
        body = (across / 0.9) ** 2 + ((down - 0.3) / 1.6) ** 2 < 1
        yield np.where(body[..., None], vignette * coat, door)
    yield rng.integers(0, 255, door.shape)


@ENCODERS
@pytest.mark.parametrize("name", ["lift", "bus_video", "bus_days"])
def test_walls_darkness_and_a_person_filling_the_view_are_unknown(shared_data, name, encoder):
    pictures, y = photos(shared_data / "doors" / name)
    taught, rng = five_of_each(y), np.random.default_rng(0)
    model = TCClassifier(encoder).fit(vectors([pictures[i] for i in taught], encoder), y[taught])
    views = [view for i in taught[[2, 7]] for view in nothing_to_see(pictures[i], rng)]
    noisy = [
        np.clip(view + rng.normal(0, 1.5, view.shape), 0, 255).astype(np.uint8) for view in views
    ]
    assert model.can_decide_
    assert model.decide(vectors(noisy, encoder)).tolist() == ["unknown"] * len(views)


@pytest.mark.parametrize("name", ["lift", "bus_video", "bus_days"])
def test_shuffled_labels_abstain_and_say_so(shared_data, name):
    pictures, y = photos(shared_data / "doors" / name)
    X = vectors(pictures[:150])
    for seed in range(5):
        model = TCClassifier().fit(X, np.random.default_rng(seed).permutation(y[:150]))
        assert not model.can_decide_
        assert set(model.decide(X)) == {"unknown"}
        assert "cannot tell closed from open" in model.notes_[0]


@pytest.mark.parametrize(("encoder", "most"), [("grid", 0.07), ("edges", 0.03)])
def test_the_default_beats_plain_neighbours_in_changing_light(shared_data, encoder, most):
    pictures, y = photos(shared_data / "doors/bus_days")
    taught = five_of_each(y)

    def error(X, model):
        return np.mean(model.fit(X[taught], y[taught]).predict(X) != y)

    plain = error(vectors(pictures), TCClassifier(method="plain"))
    assert error(vectors(pictures, encoder), TCClassifier(encoder)) < most < plain


@pytest.mark.parametrize("size", [(480, 640), (479, 641), (1080, 1920)])
def test_a_stored_snapshot_gives_nearly_the_live_edges(shared_data, size):
    for picture in photos(shared_data / "doors/lift")[0][::8]:
        live = cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC)
        scale = 320 / max(size)
        small = cv2.resize(live, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        kept = cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 1)
        difference = np.abs(edge_features(live) - edge_features(kept))
        assert difference.mean() < 0.01
        assert difference.max() < 0.08


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (480, 640)])
def test_edges_of_a_blank_frame_are_zero(size):
    features = edge_features(np.full((*size, 3), 77, np.uint8))
    assert (features.shape, features.dtype, features.max()) == ((600,), np.float32, 0)


def test_edges_name_the_place_and_the_orientation():
    picture = np.zeros((480, 640, 3), np.uint8)
    picture[:, 160:] = 200
    cells = edge_features(picture).reshape(10, 10, 6)
    assert cells[:, 2, 0].min() > 0.8
    assert np.count_nonzero(cells) == 10
    assert edge_features(picture.transpose(1, 0, 2).copy()).reshape(10, 10, 6)[2, :, 3].min() > 0.8


@cache
def bus_days(folder, encoder="grid"):
    rows = list(csv.DictReader((folder / "doors/bus_days/manifest.csv").read_text().splitlines()))
    pictures = [read_image_file(folder / "doors/bus_days" / row["file"]) for row in rows]
    y, days = (np.array([row[key] for row in rows]) for key in ("label", "group"))
    return vectors(pictures, encoder), y, np.char.endswith(days, "03")


@pytest.mark.parametrize("counts", [(5, 20), (5, 181), (20, 181), (66, 5), (66, 181)])
def test_more_photos_of_one_day_do_not_cost_the_other_days(shared_data, counts):
    X, y, first_day = bus_days(shared_data)

    def right(*counts):
        rng, shares = np.random.default_rng(0), []
        for _ in range(8):
            members = [np.flatnonzero(first_day & (y == label)) for label in ("open", "closed")]
            rows = np.hstack([rng.permutation(m)[:n] for m, n in zip(members, counts, strict=True)])
            labels = TCClassifier().fit(X[rows], y[rows]).decide(X[~first_day])
            shares.append(np.mean(labels == y[~first_day]))
        return np.mean(shares)

    assert right(*counts) > 0.9 * right(5, 5) > 0.6
