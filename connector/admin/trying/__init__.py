"""Tries tools as a call would use them: through the pipeline, on a platform, at a set time."""
