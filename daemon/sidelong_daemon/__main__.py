"""`python -m sidelong_daemon` is the `sidelong` command."""

from sidelong_daemon.cli import main

main()
