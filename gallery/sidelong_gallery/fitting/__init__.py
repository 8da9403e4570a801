"""Fits PTFRM and the calibration to a folder of people."""
