"""Look-alikes of TF messages."""

from scipy.spatial.transform import Rotation

from image_messages import header
from world import Message

OPTICAL = {"roll": -90, "yaw": -90}


def link(parent, child, x=0.0, y=0.0, z=0.0, *, roll=0, pitch=0, yaw=0, stamp=0.0):
    """Angles are in degrees."""
    quaternion = Rotation.from_euler("xyz", [roll, pitch, yaw], degrees=True).as_quat()
    rotation = Message(**dict(zip("xyzw", quaternion.tolist(), strict=True)))
    transform = Message(translation=Message(x=x, y=y, z=z), rotation=rotation)
    return Message(header=header(stamp, parent), child_frame_id=child, transform=transform)


def tf(*links):
    return Message(transforms=list(links))


def localised(stamp, x=3.0):
    """A robot that faces the lab's door. AMCL dates its link a second ahead."""
    return tf(
        link("map", "odom", 0.0, 2.5, stamp=stamp + 1), link("/odom", "base_link", x, stamp=stamp)
    )
