"""The ROS 2 nodes and their client. The only importer of rclpy."""
