"""Our decoding beside the real cv_bridge. Run it with the system Python."""

import numpy as np
import pytest

from image_messages import BAYER, MONO, PACKED, image_message, scene
from tc_perception.sensing.images import decode_rgb

if np.lib.NumpyVersion(np.__version__) >= "2.0.0":
    pytest.skip("cv_bridge crashes under NumPy 2: use the system Python", allow_module_level=True)
WHY = "cv_bridge is not installed: apt install python3-cv-bridge python3-sensor-msgs"
cv_bridge = pytest.importorskip("cv_bridge", reason=WHY)
messages = pytest.importorskip("sensor_msgs.msg", reason=WHY)

SCENE = scene(160, 120)


def real_message(message):
    kind = messages.Image if hasattr(message, "encoding") else messages.CompressedImage
    fields = {name: value for name, value in vars(message).items() if name != "header"}
    return kind(**fields | {"data": message.data.tobytes()})


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("encoding", [*PACKED, *MONO, *BAYER, "yuv422"])
def test_raw_images_match(encoding, big_endian):
    message = real_message(image_message(SCENE, encoding, big_endian=big_endian))
    theirs = cv_bridge.CvBridge().imgmsg_to_cv2(message, "rgb8")
    # From 16 bits we keep the high byte, where cv_bridge rounds.
    np.testing.assert_allclose(decode_rgb(message), theirs, atol=int(encoding.endswith("16")))


@pytest.mark.parametrize("encoding", ["jpeg", "png"])
def test_compressed_images_match(encoding):
    message = real_message(image_message(SCENE, encoding))
    theirs = cv_bridge.CvBridge().compressed_imgmsg_to_cv2(message, "rgb8")
    np.testing.assert_array_equal(decode_rgb(message), theirs)


def test_messages_that_cv_bridge_writes_are_read():
    bridge, bgr = cv_bridge.CvBridge(), np.ascontiguousarray(SCENE[..., ::-1])
    for message in (
        bridge.cv2_to_imgmsg(bgr, "bgr8"),
        bridge.cv2_to_imgmsg(bgr),
        bridge.cv2_to_compressed_imgmsg(bgr, "png"),
    ):
        np.testing.assert_array_equal(decode_rgb(message), SCENE)
