"""Settings, the loop that drives an engine, and the wiring between sources, stores and the web."""
