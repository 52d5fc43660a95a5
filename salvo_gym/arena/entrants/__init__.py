"""Who plays: agents as the arena holds them, their CPU limit, and the runs of a method."""

from salvo_gym.arena.entrants.entrant import Entrant as Entrant
