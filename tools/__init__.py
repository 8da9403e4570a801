"""Scripts for those who work on Sidelong."""
