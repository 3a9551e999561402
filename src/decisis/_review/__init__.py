"""The review pipeline, with a file for each stage and a folder for each kind of stage."""
