"""Video in and out: files, RTSP cameras and V4L2 devices."""
