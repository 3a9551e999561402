"""Pull requests: reviewing one, sending the review, following its pushes, and serving the queue."""
