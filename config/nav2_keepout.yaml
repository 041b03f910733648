# Merge this into your Nav2 parameter file. nav2_keepout.launch.py runs the rest.
global_costmap:
  global_costmap:
    ros__parameters:
      # Keep your own layers, and put door_keepout just before the inflation layer. Under
      # `filters` it would not be inflated.
      plugins: ["static_layer", "obstacle_layer", "door_keepout", "inflation_layer"]
      door_keepout:
        plugin: "nav2_costmap_2d::KeepoutFilter"
        enabled: true
        # An absolute name. In the namespace robot1, write /robot1/door/filter_info.
        filter_info_topic: "/door/filter_info"
