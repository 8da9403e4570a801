"""Sidelong beside a plain OpenCV loop and bare decoding."""
