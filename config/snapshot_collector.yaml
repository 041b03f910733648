# The parameters of snapshot_collector, at their defaults. Copy this file and edit it.
/**:
  ros__parameters:

    # --- The collector's files and labels.
    # The data file. Required. Created if it does not exist.
    # data: ""
    # The label of the next snapshots. May be set while the node runs.
    # label: ""
    # The name of the door in view. Without it, the door map names it. May be set while the node
    # runs.
    # door: ""
    # Where re-clustering writes the model. May be set while the node runs.
    # model: ""
    # Label approaches to mapped doors by their outcome, for review. Needs `doors`.
    experience: false
    # Use a label from experience at once if two witnesses agree on it, and train again. `starter`
    # is then one more witness. Needs `doors` and `model`.
    self_teach: false
    # The most self-labelled snapshots that the data file keeps. (20 to 100000)
    self_teach_limit: 2000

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

    # --- How a snapshot becomes a vector.
    # The image encoder: grid, edges or onnx:FILE.
    encoder: "grid"
    # Metres that count as 1 in the vector. (0.1 to 100)
    max_range: 5.0

    # --- Which frames of a stream are worth keeping.
    # Recording skips a view that differs less than this, as a share of full scale, from one already
    # kept. 0 keeps every reading. (0 to 1)
    min_change: 0.01

    # --- What is learned, and how.
    # The task that the model is for. May be set while the node runs.
    task: "door"
    # YAML file of task definitions. Without it they are derived from the data. May be set while the
    # node runs.
    # tasks: ""
    # knn: KNN under a cluster-selected metric. paper: Thrun and O'Sullivan's exact method. ella:
    # ELLA's linear models. (one of knn, paper, ella) May be set while the node runs.
    learner: "knn"
    # What the grid covers: the whole frame, or each mapped doorway. Without it, doorway if the
    # snapshots record where theirs is. (one of frame, doorway) May be set while the node runs.
    # view: ""
    # The doorway's box in a fixed view, as X0,Y0,X1,Y1 in shares of the picture's width and height.
    # May be set while the node runs.
    # region: ""
    # A model from `starter` to build on, so that untaught doors are judged too. May be set while
    # the node runs.
    # starter: ""
    # Leave the sonar out, so that snapshots with and without it can mix. May be set while the node
    # runs.
    camera_only: false
    # Use only this sensor profile, as `inspect` numbers them. 0 means all. (0 to 10000) May be set
    # while the node runs.
    profile: 0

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
