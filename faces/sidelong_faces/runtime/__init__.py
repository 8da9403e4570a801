"""Runs the torch modules on a device: compiled by OpenVINO on a CPU, as CUDA graphs on a GPU."""

from sidelong_faces.runtime.base import Blueprint, Network, Runtime, open_runtime

__all__ = ["Blueprint", "Network", "Runtime", "open_runtime"]
