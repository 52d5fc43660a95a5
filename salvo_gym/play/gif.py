"""A replay as an animated GIF."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salvo_gym.atomic import replacing
from salvo_gym.play.replay import SECONDS_A_MOVE, Replay
from salvo_gym.render.picture import to_array

_SECONDS_AT_END = 3
_FLAT_COLOURS = 32
_EDGE_COLOURS = 64
_SAMPLED_FRAMES = 9  # For the palette, spread evenly over the game.


def write_gif(replay: Replay, path: Path) -> None:
    """One frame for each event. All share a palette, so each stores only what has changed."""
    last = replay.last_step
    sampled_steps = [last * part // (_SAMPLED_FRAMES - 1) for part in range(_SAMPLED_FRAMES)]
    palette = _palette(np.vstack([_pixels(replay, step) for step in sampled_steps]))
    frames = (
        Image.fromarray(_pixels(replay, step)).quantize(palette=palette, dither=Image.Dither.NONE)
        for step in range(last + 1)
    )
    milliseconds = [1000 * SECONDS_A_MOVE] * last + [1000 * _SECONDS_AT_END]
    first_frame = next(frames)
    with replacing(path) as file:
        first_frame.save(
            file, "GIF", save_all=True, append_images=frames, duration=milliseconds, loop=0
        )


def _pixels(replay: Replay, step: int) -> NDArray[np.uint8]:
    """One frame, as (height, width, 3)."""
    replay.go_to(step)
    return to_array(replace(replay.scene(), notice=""))


def _palette(samples: NDArray[np.uint8]) -> Image.Image:
    """The commonest colours exactly, and a spread of others for the smoothed edges."""
    image = Image.fromarray(samples)
    counted = sorted(image.getcolors(samples.size) or [], reverse=True)
    flat = np.ravel([colour for _, colour in counted[:_FLAT_COLOURS]]).tolist()
    palette = image.quantize(_EDGE_COLOURS, Image.Quantize.MAXCOVERAGE)
    palette.putpalette(flat + palette.getpalette())
    return palette
