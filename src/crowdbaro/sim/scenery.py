"""Generated pictures with nobody in them, of the kinds that a counting network mistakes for a crowd."""

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture

Size = tuple[int, int]
NATURAL_TONES = (
    (125, 122, 118),
    (150, 135, 110),
    (70, 105, 45),
    (95, 120, 60),
    (140, 95, 50),
    (75, 75, 80),
    (190, 185, 175),
)


def clouds(rng: np.random.Generator, size: Size, roughness: float) -> Array:
    """Noise at every scale, with a spread of about 1. Fine detail is stronger as `roughness` goes from 0.5 to 1."""
    total = np.zeros(size[::-1], np.float32)
    for octave in range(1, int(np.log2(max(size)))):
        coarse = rng.standard_normal((2**octave + 1, 2**octave + 1), np.float32)
        total += roughness**octave * cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    return np.asarray(total / total.std())


def ground(rng: np.random.Generator, size: Size) -> Picture:
    """Asphalt, sand or turf."""
    shade = 1 + rng.uniform(0.03, 0.2) * clouds(rng, size, rng.uniform(0.6, 1.05))
    return _bytes(shade[..., None] * rng.choice(NATURAL_TONES))


def litter(rng: np.random.Generator, size: Size) -> Picture:
    """Pebbles, leaves or blades of grass, heaped on one another."""
    tone = rng.choice(NATURAL_TONES) if rng.random() < 0.75 else rng.uniform(30, 230, 3)
    radius, slimness = np.exp(rng.uniform(np.log(2.5), np.log(14))), rng.choice([1.2, 1.2, 1.5, 2.5, 7])
    count = int(rng.uniform(0.3, 1.1) * size[0] * size[1] / radius**2)
    colours = tone * rng.lognormal(0, rng.uniform(0.15, 0.5), (count, 1)) + rng.normal(
        0, rng.uniform(1, 25), (count, 3)
    )
    axes = radius * rng.lognormal(0, 0.3, (count, 1)) * [slimness**0.5, slimness**-0.5]
    angles = rng.normal(90, rng.choice([20, 180]), count)
    canvas, shadow = ground(rng, size), rng.uniform(0.15, 0.7)
    for centre, axis, angle, colour in zip(rng.uniform(0, size, (count, 2)), axes, angles, colours, strict=True):
        for shift, scale, shade in ((0.25, 2.2, shadow), (0, 2, 0.85), (-0.15, 1.3, 1.1)):
            box = ((centre + shift * axis[1]).tolist(), (axis * scale).tolist(), angle)
            cv2.ellipse(canvas, box, (colour * shade).clip(0, 255).tolist(), -1)
    return canvas


def seats(rng: np.random.Generator, size: Size) -> Picture:
    """Rows of empty seats."""
    canvas, pitch = ground(rng, size) // 2, int(rng.integers(9, 40))
    palette, row_pitch = rng.uniform(25, 235, (rng.integers(1, 4), 3)), int(pitch * rng.uniform(0.7, 1.5))
    stagger, corner = rng.choice([0, 0.1, 0.5]), int(pitch * rng.uniform(0.15, 0.6)) + 1
    for row, top in enumerate(range(0, size[1], row_pitch)):
        for column, left in enumerate(range(-pitch + int(row * stagger * pitch) % pitch, size[0], pitch)):
            if column % 17 == 16:
                continue
            colour = palette[rng.integers(len(palette))] * rng.normal(1, 0.05)
            right = left + max(int(pitch * 0.85) - corner, 0)
            for start, end, shade in ((0.3, 0.6, 0.5), (0, 0.3, 1.2), (0.08, 0.3, 0.9)):
                corners = (left, top + int(start * row_pitch)), (right, top + int(end * row_pitch))
                for thickness in (-1, corner):
                    cv2.rectangle(canvas, *corners, (colour * shade).clip(0, 255).tolist(), thickness)
    return canvas


def furnished(rng: np.random.Generator, floor: Picture) -> Picture:
    """The floor, dimmed, with barriers, markings and the glare of lamps on it."""
    size = floor.shape[1::-1]
    canvas = _bytes(cv2.addWeighted(floor, (kept := rng.uniform(0.2, 1)), ground(rng, size), 1 - kept, 0))
    canvas = _bytes(canvas * rng.uniform(0.35, 1.1))
    for _ in range(rng.integers(6)):
        start, end, step = rng.uniform(0, size), rng.uniform(0, size), rng.normal(0, 10, 2)
        colour, width = (rng.uniform(20, 230) + rng.normal(0, 20, 3)).tolist(), int(rng.integers(1, 6))
        for bar in range(rng.integers(1, 7)):
            near, far = (np.array([start, end]) + bar * step).astype(int).tolist()
            cv2.line(canvas, near, far, colour, width, cv2.LINE_AA)
    lamps = np.zeros(size[::-1], np.float32)
    for centre in rng.uniform(0, size, (rng.integers(6), 2)).astype(int).tolist():
        cv2.circle(lamps, centre, int(rng.integers(3, 14)), rng.uniform(60, 300), -1)
    return _bytes(canvas + cv2.GaussianBlur(lamps, (0, 0), rng.uniform(3, 9))[..., None])


def empty_scene(rng: np.random.Generator, size: Size) -> Picture:
    """One of the above, or a blank frame, unevenly lit and seen at a slant."""
    if rng.random() < 0.05:
        return np.full((*size[::-1], 3), rng.choice([0, 0, 16, 128, 255]), np.uint8)
    flat = (ground, litter, litter, litter, seats, seats)[rng.integers(6)](rng, size)
    (width, height), inset = size, rng.uniform(0, 0.35) * size[0]
    frame = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    seen = np.array([[0, 0], [width, 0], [width - inset, height], [inset, height]], np.float32)
    slanted = cv2.warpPerspective(flat, cv2.getPerspectiveTransform(seen, frame), size, borderMode=cv2.BORDER_REFLECT)
    light = np.exp(rng.uniform(0.05, 0.3) * clouds(rng, size, rng.uniform(0.6, 1.1)))
    return _bytes(cv2.GaussianBlur(slanted, (0, 0), rng.uniform(0.5, 1)) * light[..., None])


def _bytes(values: Array) -> Picture:
    return np.asarray(values.clip(0, 255), np.uint8)
