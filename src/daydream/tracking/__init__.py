"""Reading builds, and copying them to MLflow. Files are the record, and MLflow is a view of them."""
