"""Measures accuracy on public protocols or a site's photos, by the daemon's own steps."""
