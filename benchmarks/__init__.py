"""Measurements of accuracy and speed. See docs/accuracy.md and docs/performance.md."""
