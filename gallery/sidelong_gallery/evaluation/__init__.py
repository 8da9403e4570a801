"""Measures accuracy on public protocols or a site's own photos, through the steps that the daemon uses."""
