"""Where events go: standard output, or Redis by way of an outbox on disk."""
