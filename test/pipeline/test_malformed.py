import math
import random

import numpy as np
import pytest

from image_messages import COLOUR, MONO, compressed_message, image_message
from tc_perception.pipeline.detector import Detector
from tc_perception.pipeline.model_io import load_model
from tc_perception.settings import DoorSettings, SensorSettings
from world import FACING_LAB, floor, frame, picture, pose, ranges, scan, sonar_array, sonar_range

ODD = [math.nan, math.inf, -math.inf, 1e38, -1e38]
SOUND = [image_message(picture("closed", size=(32, 24)), name) for name in COLOUR + MONO]
pytestmark = pytest.mark.filterwarnings("error")


def bad_image(rng):
    message = type(SOUND[0])(**vars(rng.choice(SOUND)))
    if not hasattr(message, "encoding"):
        cut = message.data[: rng.randrange(len(message.data) - 12)]
        return compressed_message(rng.choice([cut.tobytes(), rng.randbytes(200), b""]))
    name, value = rng.choice(
        [
            ("data", message.data[: rng.randrange(len(message.data) * 2 // 3)]),
            ("width", rng.choice([0, 4000, 2**32 - 1])),
            ("height", rng.choice([0, 4000, 2**32 - 1])),
            ("step", rng.choice([1, 7, 2**32 - 1])),
            ("encoding", rng.choice(["", "32FC1", "16UC1", "rgb9", "\x00", "bayer_"])),
        ]
    )
    setattr(message, name, value)
    return message


def bad_scan(rng):
    metres = ranges("closed")
    return rng.choice(
        [
            scan([]),
            scan([rng.choice([math.nan, -2.0])] * 24),
            scan(metres, angle_increment=rng.choice([*ODD, 0.0, 15.0])),
            scan(metres, angle_min=rng.choice(ODD)),
            scan(np.resize(metres, rng.randrange(30, 3000))),
        ]
    )


def bad_array(rng):
    return rng.choice(
        [
            sonar_array(np.ones(rng.choice([0, 1, 23, 25, 5000]))),
            sonar_array(ranges("closed"), offset=rng.choice([1, 24, 2**32 - 1])),
            sonar_array([math.nan] * 24),
            sonar_array(ranges("closed") * 1000),
        ]
    )


def bad_range(rng):
    limits = rng.choice(ODD), rng.choice(ODD)
    name = rng.choice(["", "cliff", f"s{rng.randrange(24)}"])
    return sonar_range(rng.choice([math.nan, -3.0]), name, 0.0, *limits)


def bad_pose(rng):
    message = pose(*FACING_LAB)
    place = message.pose.pose
    part, name = rng.choice(
        [(place.position, "x"), (place.position, "y"), (place.orientation, "w")]
    )
    setattr(part, name, rng.choice([*ODD, 1e300]))
    return message


def bad_map(rng):
    message = floor()
    name, value = rng.choice(
        [("width", rng.choice([0, 7, 2**32 - 1])), ("resolution", rng.choice([*ODD, 0.0]))]
    )
    setattr(message.info, name, value)
    return message


def test_ten_thousand_malformed_images_give_no_reading(camera_model):
    rng, detector = random.Random(0), Detector(load_model(camera_model))
    assert not any(detector.on_image(bad_image(rng), n / 10) for n in range(10_000))
    assert detector.faults(1000.0)[0].code == "unreadable"
    assert [detector.on_image(frame("closed", n), 1000 + n / 10).alert for n in range(3)][-1]


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (bad_scan, {}),
        (bad_array, {"sonar_type": "array", "sonar_unit": "m"}),
        (bad_range, {"sonar_frames": tuple(f"s{n}" for n in range(24))}),
    ],
)
def test_ten_thousand_malformed_sweeps_give_no_alert(sonar_model, make, settings):
    rng, detector = random.Random(1), Detector(load_model(sonar_model), SensorSettings(**settings))
    for number in range(10_000):
        detector.on_sonar(make(rng), number / 50)
        if number % 5 == 0:
            detector.on_image(frame("closed", number), number / 50)
        assert detector.state == "unknown"
    assert detector.faults(200.0)[0].part == "sonar"


def test_ten_thousand_malformed_poses_and_maps_block_nothing(camera_model, doors_file):
    rng = random.Random(2)
    detector = Detector(load_model(camera_model), doors=DoorSettings(doors=str(doors_file)))
    for number in range(5_000):
        detector.on_pose(bad_pose(rng), number / 10)
        detector.on_odometry(bad_pose(rng), number / 10)
        detector.on_map(bad_map(rng), number / 10)
        assert not detector.on_image(frame("closed", number), number / 10).alert
    assert detector.keepout.blocked == []
    assert {fault.part for fault in detector.faults(500.0)} == {"pose", "map"}
