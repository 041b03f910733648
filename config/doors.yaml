# An example door map, to pass as `doors`. `tc-perception doors map.yaml` proposes your own.
#
# A door's jambs are the two ends of its doorway, as [x, y] in metres in the map frame, in either
# order.
doors:
  # The name appears in alerts and on snapshots, and chooses the door's own examples.
  lab:
    jambs: [[7.725, 7.8], [8.675, 7.8]]
  # A doorway may lie at any angle. A double door is one door, from outer jamb to outer jamb.
  loading_bay:
    jambs: [[16.5, 2.0], [17.7, 3.2]]
    height: 3.0  # 2.05 m if left out.
