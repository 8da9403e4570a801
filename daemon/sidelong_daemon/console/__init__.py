"""The operator's web console, and the HTTP API behind it."""
