"""An old path of names that have moved."""

from salvo_gym.arena.playing.pairing import Pairing as Pairing
