"""Doors as RViz markers."""

from collections.abc import Mapping, Sequence

from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from tc_perception.doors.door_map import Door
from tc_perception.labels import CLOSED, OPEN, UNKNOWN

COLOURS = {OPEN: (0.1, 0.7, 0.3), CLOSED: (0.9, 0.2, 0.1)}
GREY = (0.6, 0.6, 0.6)


def door_markers(
    frame: str,
    doors: Sequence[Door],
    states: Mapping[str, str],
    blocked: Sequence[str],
    earlier_doors: int,
) -> MarkerArray:
    """A bar between the jambs and a caption, in the colour of the last confirmed state.

    The markers that are left over from a longer list of `earlier_doors` are deleted.
    """
    markers = []
    for number, door in enumerate(doors):
        state = states.get(door.name, UNKNOWN)
        red, green, blue = COLOURS.get(state, GREY)
        colour = ColorRGBA(r=red, g=green, b=blue, a=1.0)
        bar = Marker(ns="doorways", id=number, type=Marker.LINE_STRIP, color=colour)
        bar.points = [Point(x=x, y=y, z=0.05) for x, y in door.jambs]
        bar.scale.x = 0.1
        caption = Marker(ns="names", id=number, type=Marker.TEXT_VIEW_FACING, color=colour)
        caption.text = f"{door.name}: {'blocked' if door.name in blocked else state}"
        caption.pose.position = Point(x=door.centre[0], y=door.centre[1] + 0.3, z=1.0)
        caption.scale.z = 0.3
        bar.header.frame_id = caption.header.frame_id = frame
        markers += [bar, caption]
    for number in range(len(doors), earlier_doors):
        markers += [Marker(ns=ns, id=number, action=Marker.DELETE) for ns in ("doorways", "names")]
    return MarkerArray(markers=markers)
