"""Other people's recordings."""

import numpy as np
import pytest

from tc_perception.errors import BagError, SensorError
from tc_perception.offline.bags import Bag
from tc_perception.sensing.encoders import get_encoder
from tc_perception.sensing.images import decode_rgb

pytest.importorskip("rosbags", reason="reading bags is an optional extra")
pytest.importorskip("mcap", reason="reading bags is an optional extra")


def messages(path, topic):
    with Bag(path) as bag:
        return [message for *_, message in bag.messages([topic])]


def test_every_standard_topic_of_every_bag_is_read_in_full_and_in_order(shared_data):
    paths = [path for path in (shared_data / "bags").iterdir() if path.name != "lichtblick_camera"]
    assert len(paths) >= 17
    for path in paths:
        with Bag(path) as bag:
            topics = [t for t in bag.topics if t.type.startswith(("sensor_msgs/", "std_msgs/"))]
            times = [time for _, time, _ in bag.messages(topic.name for topic in topics)]
            assert len(times) == sum(topic.count for topic in topics), path.name
            assert [bag.start, *times, bag.end] == sorted([bag.start, *times, bag.end]), path.name
            assert bag.notes == [], path.name


def test_json_messages_are_refused_by_name(shared_data):
    with pytest.raises(BagError, match=r"json messages.*ros2 bag record"):
        Bag(shared_data / "bags/lichtblick_camera")


def test_a_bare_mcap_of_compressed_messages(shared_data):
    frames = messages(shared_data / "bags/amber_soccer", "/camera/image_raw")
    assert [decode_rgb(frame).shape for frame in frames] == [(480, 640, 3)] * 2


def test_a_ros1_bag_and_its_mcap_copy_hold_the_same_frames(shared_data):
    bag, mcap = (
        [
            decode_rgb(m)
            for m in messages(shared_data / f"bags/roboto_tiny_{kind}", "/dvs/image_raw")
        ]
        for kind in ("bag", "mcap")
    )
    assert len(bag) == 4
    np.testing.assert_array_equal(bag, mcap)


@pytest.mark.parametrize("camera", ["frontleft", "hand_color", "hand_mono"])
def test_raw_and_compressed_frames_give_the_same_vector(shared_data, camera):
    (raw,) = messages(shared_data / "bags/ctu_raw", f"/spot/camera/{camera}/image")
    (jpeg,) = messages(
        shared_data / "bags/ctu_compressed", f"/spot/camera/{camera}/image/compressed"
    )
    grid = get_encoder("grid")
    np.testing.assert_allclose(grid.from_message(raw), grid.from_message(jpeg), atol=0.01)


@pytest.mark.parametrize(
    ("bag", "suffix"),
    [("raw", ""), ("compressed", "/compressed"), ("compressed_depth", "/compressedDepth")],
)
def test_depth_is_refused(shared_data, bag, suffix):
    (depth,) = messages(shared_data / f"bags/ctu_{bag}", f"/spot/depth/frontleft/image{suffix}")
    with pytest.raises(SensorError, match="depth image"):
        decode_rgb(depth)
