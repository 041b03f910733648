# The parameters of door_classifier, at their defaults. Copy this file and edit it.
/**:
  ros__parameters:

    # --- The classifier's files, and the other classifiers that it hears.
    # The model file. Required. Reloaded when the file or this changes. May be set while the node
    # runs.
    # model: ""
    # Data file that doubtful frames are queued in. Without it no image is stored. May be set while
    # the node runs.
    # doubtful_data: ""
    # The most doubtful frames that may wait for review. (1 to 10000) May be set while the node
    # runs.
    doubtful_limit: 50
    # The namespaces of the classifiers of this robot's other cameras. What they confirm counts in
    # this one's mask and door/states. Needs `doors`.
    # other_cameras: [rear]

    # --- How the camera and the sonar ring are read.
    # What the ring sends: scan (LaserScan), range (Range), array (Float32MultiArray), cloud
    # (PointCloud2), or none for a robot with only a camera. (one of scan, range, array, cloud,
    # none)
    sonar_type: "scan"
    # One Range or LaserScan topic a sensor, counter-clockwise from the front, in place of `sonar`.
    # sonar_topics: [sonar_0, sonar_1, ...]
    # The frame ids on a single Range topic, counter-clockwise from the front. Without them, the ids
    # are sorted by number once every sensor has been heard.
    # sonar_frames: [sonar_0, sonar_1, ...]
    # The unit of a Float32MultiArray. (one of m, cm, mm)
    # sonar_unit: ""
    # Sensors in the ring, or sectors that a LaserScan is reduced to. (1 to 360)
    beams: 24
    # Seconds between readings. (0.05 to 0.5)
    reading_period: 0.1
    # Frames held up by more than this many seconds are dropped. (0.05 to 60)
    max_lateness: 0.5
    # Seconds of repeated frames that mean a frozen camera. 0 turns the check off, for a simulated
    # camera without noise. (0 to 600)
    frozen_after: 2.0

    # --- How a node subscribes.
    # Reliability of the camera subscription. auto follows what the camera offers. (one of auto,
    # reliable, best_effort)
    image_qos: "auto"

    # --- When readings become a state.
    # Seconds between readings that restart the count. A slow ring gets two sweeps. (0.2 to 10)
    max_gap: 1.0
    # Seconds without a confirmation until the state is unknown. (0.5 to 600)
    hold: 3.0

    # --- Which mapped door the robot is looking at.
    # YAML file of named doors. Without it, no map or pose is needed. May be set while the node
    # runs.
    # doors: ""
    # The robot's frame in TF. Without it, base_footprint or base_link.
    # base_frame: ""
    # Radians from the robot's heading to the camera's, counter-clockwise. At 0, the camera's mount
    # in TF gives it. (-6.28319 to 6.28319)
    camera_yaw: 0.0
    # The camera's horizontal field of view in radians, which stands in for a camera_info of zeros.
    # 0 means not given. (0 to 3)
    camera_fov: 0.0
    # Radians off a door's axis past which a doorway is too slanted to judge. (0.05 to 1.5)
    max_view_angle: 0.6
    # Metres within which a door counts as near. (0.5 to 20)
    door_distance: 6.0
    # Radians off the camera's axis within which a door is faced. (0.05 to 1.5)
    door_bearing: 0.45
    # Metres within which a whole-frame model judges a door where it was not taught. (0 to 20)
    head_on_distance: 3.5
    # Radians off a door's axis within which such a model judges it where it was not taught. (0 to
    # 1.2)
    head_on_angle: 0.52
    # Such a model's least confidence for `closed` from further off or aside than that, and at a
    # door that training took for closed while it was open. (0 to 1)
    closed_confidence: 0.99
    # Metres of standard deviation from which a pose is not used. (0.01 to 10)
    max_position_sigma: 1.0
    # Radians of standard deviation from which a pose is not used. (0.01 to 3.2)
    max_yaw_sigma: 0.6

    # --- When a closed door is painted into the keepout mask.
    # Seconds that a block outlives its last confirmation. (0.5 to 86400)
    block_duration: 120.0
    # The robot's radius in metres, unless Nav2's footprint is larger. (0 to 5)
    robot_radius: 0.3
    # Metres beyond the radius within which no block is painted, and a stuck robot is freed. (0 to
    # 10)
    stopping_margin: 0.5
