"""A picture that is no evidence never counts, in detecting or in teaching."""

import cv2
import numpy as np
import pytest

import world
from pipeline.scenes import collecting, detecting
from tc_perception import encode
from tc_perception.errors import SensorError
from tc_perception.offline.training.train import train
from tc_perception.sensing.picture_check import PictureCheck


def noisy(rgb, sigma=3):
    def picture(number):
        noise = np.random.default_rng(number).normal(0, sigma, (120, 160, 3))
        return np.clip(noise + rgb, 0, 255).astype(np.uint8)

    return picture


def grey(label):
    return lambda number: world.picture(label, number)[..., [1, 1, 1]]


WALL = noisy((170, 160, 140))
DEFECTS = {
    "white-out": (noisy(250), "overexposed"),
    "white-out, darker at one side": (noisy(np.linspace(230, 270, 160)[:, None]), "overexposed"),
    "covered lens": (noisy(4), "too dark"),
    "12 bits in 16": (lambda number: world.picture("closed", number) // 16, "too dark"),
    "grey noise": (noisy(128, 12), "blank picture"),
    "green screen": (noisy((0, 135, 0)), "blank picture"),
    "the colour of the door": (noisy((140, 85, 40)), "blank picture"),
    "night mode": (grey("closed"), "grey picture"),
}


@pytest.mark.parametrize("encoding", ["rgb8", "jpeg", "yuyv"])
@pytest.mark.parametrize("name", DEFECTS)
def test_it_is_a_named_fault_and_no_alert(sonar_model, doors_file, name, encoding):
    picture, reason = DEFECTS[name]
    scene = detecting(sonar_model, doors_file).show(0.6, picture, "closed", encoding=encoding)
    assert {(r.label, r.reason, r.doubtful) for r in scene.results} == {("unknown", reason, False)}
    assert scene.faults == [reason]
    assert (scene.show(1.6, "closed", "closed").alerts, scene.faults) == (["closed"], [])


@pytest.mark.parametrize("name", DEFECTS)
def test_it_is_neither_captured_nor_recorded(store, doors_file, name):
    picture, reason = DEFECTS[name]
    collection, scene = collecting(store, doors_file, experience=True)
    collection.set_label("closed")
    collection.start(scene.show(0.1, "closed").time)
    collection.blocked(scene.time)
    assert scene.show(0.5, picture).faults == [reason]
    with pytest.raises(SensorError, match="picture"):
        collection.capture(scene.time)
    collection.stop(scene.time)
    assert collection.recorder.experience.blocked(scene.show(0.2, picture).time) == []
    collection.capture(scene.show(0.1, "closed").time)
    assert store.counts() == {"closed": 1}


def teach(store, **pictures):
    collection, scene = collecting(store, min_change=0)
    for label, picture in pictures.items():
        collection.set_label(label)
        scene.show(0.1, picture)
        collection.start(scene.time)
        assert scene.show(0.9, lambda number, p=picture: p(number + 1)).faults == []
        collection.stop(scene.time)
    assert store.counts() == dict.fromkeys(pictures, 9)
    train(store.path, store.path.with_suffix(".tcm"))
    return store.path.with_suffix(".tcm")


def test_a_plain_wall_is_taught_as_no_door_and_is_then_no_fault(store):
    doors = {label: lambda n, k=label: world.picture(k, n) for label in ("open", "closed")}
    scene = detecting(teach(store, **doors, no_door=WALL)).show(1, WALL)
    assert (scene.results[-1].label, scene.faults) == ("no_door", [])
    assert scene.show(0.5, noisy(250)).faults == ["overexposed"]


def test_a_plain_wall_where_the_map_has_no_door_is_no_fault(camera_model, doors_file):
    scene = detecting(camera_model, doors_file)
    scene.flow.on_pose(world.pose(3.0, 2.5, 3.0), scene.time)
    assert (scene.show(1, WALL).faults, scene.flow.reason) == ([], "no mapped door in view")


def test_a_camera_that_is_always_grey_works(store):
    scene = detecting(teach(store, open=grey("open"), closed=grey("closed")))
    assert (scene.show(1, grey("closed")).alerts, scene.faults) == (["closed"], [])


def test_no_real_photo_of_a_door_is_refused(shared_data):
    paths = sorted((shared_data / "doors").glob("*/*/*.jpg"))[::5]
    grids = (encode(cv2.imread(str(path))) for path in paths)
    assert {PictureCheck().defect(grid) for grid in grids} == {""}
