"""The review pipeline, with a file per stage."""
