"""The daemon on real RTSP and Redis servers: faults, a soak, overload, and a passage clip."""
