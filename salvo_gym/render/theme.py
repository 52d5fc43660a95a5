"""The colours. No meaning rests on hue alone: marks differ in shape, and heat in lightness."""

from typing import TypeAlias

from salvo_gym.render.scene import Accent

Colour: TypeAlias = tuple[int, int, int]

BACKGROUND = (10, 20, 35)
PANEL = (22, 37, 58)
TEXT = (234, 241, 248)
MUTED = (140, 162, 187)
FAINT = (70, 90, 115)
GOLD = (255, 205, 84)

WATER = (23, 56, 92)
SCANNED = (22, 108, 118)
HATCH = (48, 112, 134)
SONAR = (110, 245, 200)
FIRE = (232, 66, 54)
EMBER = (255, 150, 130)

HULL = (168, 182, 198)
DECK = (116, 133, 154)
WRECK = (52, 34, 44)
WRECK_EDGE = (150, 72, 72)

# One colour for each level of heat.
HEAT = (
    WATER,
    (35, 56, 102),
    (48, 56, 110),
    (63, 56, 117),
    (80, 57, 122),
    (99, 59, 126),
    (120, 62, 127),
    (144, 68, 125),
    (172, 80, 118),
    (208, 106, 106),
)

ACCENTS = {
    Accent.LAST_MOVE: TEXT,
    Accent.HINT: GOLD,
    Accent.ALLOWED: SONAR,
    Accent.REFUSED: FIRE,
}
