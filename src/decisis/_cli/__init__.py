"""Arguments in, exit code out: a file per command, and one error boundary."""
