"""Running unattended: health, metrics, reloading, and systemd's watchdog."""
