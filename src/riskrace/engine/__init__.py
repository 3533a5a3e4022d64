"""One stream as a deterministic state machine. Nothing here or below has a clock, a file, a socket or a thread."""
