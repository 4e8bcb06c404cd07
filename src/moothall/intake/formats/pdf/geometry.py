"""Positioned text. Coordinates are in points, with y increasing upwards."""

import math
from dataclasses import dataclass
from typing import NamedTuple


def rotate_point(x: float, y: float, angle: int) -> tuple[float, float]:
    """Converts page coordinates to those in which text at `angle` degrees runs from left to right."""
    if not angle:
        return x, y
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cosine + y * sine, y * cosine - x * sine


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def from_points(cls, points: list[tuple[float, float]]) -> Box:
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    def get_corners(self) -> list[tuple[float, float]]:
        return [(x, y) for x in (self.left, self.right) for y in (self.bottom, self.top)]

    def contains_point(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top

    def rotate(self, angle: int) -> Box:
        return Box.from_points([rotate_point(x, y, angle) for x, y in self.get_corners()]) if angle else self


@dataclass(slots=True)
class Word:
    """Consecutive characters with one font, baseline and formatting. Its coordinates are rotated by `angle`."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    angle: int = 0
    # The character index on the page, which gives the order of drawing.
    index: int = 0
    follows_space: bool = False
    is_struck: bool = False

    def is_inside(self, box: Box) -> bool:
        return box.rotate(self.angle).contains_point((self.left + self.right) / 2, self.baseline + 0.3 * self.size)


class Label(NamedTuple):
    """Text that describes a region of the page, such as a comment or an image's marker."""

    text: str
    box: Box
