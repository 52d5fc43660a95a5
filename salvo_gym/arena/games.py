"""An old path of names that have moved."""

from salvo_gym.arena.playing.pairing import CHUNK as CHUNK
from salvo_gym.arena.playing.pairing import play_games as play_games
