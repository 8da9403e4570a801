"""A decoded frame as an upright picture, without copying it."""

from functools import cache

import numpy as np
from av import VideoFrame
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import ColorRange, VideoReformatter

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.pictures import YuvPicture

_READABLE_FORMATS = ("yuv420p", "yuvj420p", "nv12")
# The shares of red and blue in brightness, by FFmpeg's number for the colour space.
_LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}
_BT601_SHARES = (0.299, 0.114)


def picture_of(
    frame: VideoFrame, reformatter: VideoReformatter, clockwise_degrees: int = 0
) -> YuvPicture:
    """A view of the frame's planes, turned as its metadata asks and then by `clockwise_degrees`."""
    orientation = _orientation(frame)
    if frame.format.name not in _READABLE_FORMATS:
        frame = reformatter.reformat(frame, format="yuv420p", dst_color_range=ColorRange.JPEG)
    planes = [_upright(plane, orientation) for plane in _planes(frame)]
    if clockwise_degrees:
        planes = [np.rot90(plane, -clockwise_degrees // 90) for plane in planes]
    full_range = frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p"
    return YuvPicture(planes, _yuv_to_rgb(frame.colorspace, full_range=full_range))


def _planes(frame: VideoFrame) -> list[Pixels]:
    rows = [
        np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: plane.height]
        for plane in frame.planes
    ]
    if len(rows) == 2:  # NVDEC interleaves the two colour planes.
        rows = [rows[0], rows[1][:, ::2], rows[1][:, 1::2]]
    widths = frame.width, *[(frame.width + 1) // 2] * 2
    return [plane[:, :width] for plane, width in zip(rows, widths, strict=True)]


def _orientation(frame: VideoFrame) -> tuple[int, ...]:
    """The linear part of the display matrix. `frame.rotation` would lose a reflection."""
    matrix = frame.side_data.get(SideData.DISPLAYMATRIX)
    if matrix is None:
        return 1, 0, 0, 1
    return tuple(np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].tolist())


def _upright(plane: Pixels, orientation: tuple[int, ...]) -> Pixels:
    across, x_to_y, y_to_x, down = orientation
    if abs(x_to_y) > abs(across):
        plane, across, down = plane.T, y_to_x, x_to_y
    return plane[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]


@cache
def _yuv_to_rgb(colour_space: int, *, full_range: bool) -> Floats:
    red, blue = _LUMA_SHARES.get(colour_space, _BT601_SHARES)
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.stack(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    gains, black = ([1.0, 1.0, 1.0], 0) if full_range else ([255 / 219, 255 / 224, 255 / 224], 16)
    linear = np.linalg.inv(to_yuv) * gains
    return floats(np.column_stack([linear, -linear @ [black, 128, 128]]))
