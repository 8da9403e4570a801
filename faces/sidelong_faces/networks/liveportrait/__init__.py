"""LivePortrait (Guo et al., 2024), as far as turning a head needs it. Names are its own."""

from sidelong_faces.networks.liveportrait.pose_only import LivePortrait

__all__ = ["LivePortrait"]
