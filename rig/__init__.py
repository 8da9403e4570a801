"""Real servers, cameras and daemons on loopback, for the tests and the benchmarks."""
