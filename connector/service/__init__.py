"""The pipeline, the RQ entry points and the wiring."""
