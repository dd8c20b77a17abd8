"""Copies results to MLflow. The files in results/ are the record, and MLflow is a view of them.

`local_runs` reads what results/ says of each run, and `sync` brings MLflow's `store` up to date with that.
During a build, `background` does so every few seconds. This is the only package that imports MLflow, and it
does so only when a store is opened.
"""
