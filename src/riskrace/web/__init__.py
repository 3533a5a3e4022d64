"""The HTTP routes, the metrics and the page. They read published views, and reach an engine only by its queue."""
