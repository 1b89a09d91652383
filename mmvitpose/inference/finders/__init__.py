"""Where boxes come from: the whole frame, a file or a detector."""
