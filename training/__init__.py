"""The recipes that make the weights which Sidelong ships. See docs/training.md."""
