"""Finds out whether NVDEC works, by decoding a frame with it."""

import io
from functools import cache

import av
import numpy as np
from av.codec.hwaccel import HWAccel

_HARDWARE_FORMATS = {"nv12", "p010le"}


def nvdec() -> HWAccel:
    """A stream that the card cannot decode goes to software by itself."""
    return HWAccel("cuda", allow_software_fallback=True)


def decoder_of(frame: av.VideoFrame, codec: av.VideoCodecContext) -> str:
    """Which decoder made the frame. A device may be attached and yet unused."""
    return "nvdec" if codec.is_hwaccel and frame.format.name in _HARDWARE_FORMATS else "software"


@cache
def nvdec_works() -> bool:
    """A build that lists it may still lack the card, the driver or the permission."""
    clip = io.BytesIO()
    with av.open(clip, "w", "h264") as output:
        stream = output.add_stream("libx264", 25)
        output.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((480, 640, 3), np.uint8))))
        output.mux(stream.encode(None))
    try:
        with av.open(io.BytesIO(clip.getvalue()), "r", "h264", hwaccel=nvdec()) as container:
            frame = next(container.decode(video=0))
            return decoder_of(frame, container.streams.video[0].codec_context) == "nvdec"
    except av.FFmpegError, NotImplementedError, RuntimeError, ValueError:
        return False
