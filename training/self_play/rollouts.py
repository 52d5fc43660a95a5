"""A network plays both seats of a batch of games to the end, and its decisions are kept.

A race is one player's search for the other's fleet, and its cost is the turns that it takes.
Race `2 * game + player` is that player's search. Hide-and-seek has only player 0's.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from salvo_gym.agents.neural.distribution import sample, timing_log_probs
from salvo_gym.agents.neural.network import IMPOSSIBLE, chunks_of
from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.games import Games
from salvo_gym.engine.view import Views
from salvo_gym.envs.shaping import hit_counts
from salvo_gym.training.sb3.buffer import ATTACK, DEFENCE

Rows = NDArray[np.int64]


class Decisions(NamedTuple):
    """Choices of one kind: an attack, whether to move a ship, or a ship's destination."""

    races: Tensor
    observations: Tensor
    allowed: Tensor
    choices: Tensor
    log_probs: Tensor
    least_costs: Tensor  # The race's cost if no more turns are wasted.
    estimates: Tensor  # The critic's forecast of its cost.
    labels: Tensor  # For an attack, the cells of the enemy's ships. For a destination, the ship.


class Rollout:
    """Plays `games` out. Each list has a `Decisions` for every round in which one was made.

    A shot at a sonar contact can't be wasted, so it is taken without asking the network. Only
    `contact_share` of those are kept, to teach the network to do the same. `early_dodges` is
    the chance that a ship moves once it is damaged, whatever the network chose.

    Attributes:
        costs: Of each race. The critic finishes one that the end of a duel cut short.
        undodged_costs: The same, but the critic also finishes a race where a ship dodged.
        dodgers: The views in which a ship dodged, with the actions.
    """

    @torch.no_grad()
    def __init__(
        self,
        network: PlacementNetwork,
        games: Games,
        contact_share: float = 0,
        early_dodges: float = 0,
    ) -> None:
        self._network, self._games, self._contact_share = network, games, contact_share
        # The hits at which each game's, each player's and each ship's early dodge comes, if ever.
        # A chance for each turn instead would pay the seeker to leave ships unfinished.
        lengths = torch.tensor(games.rules.fleet)
        draws = torch.rand(2, len(games), 2, len(lengths))
        # Most draws pass the last hit, since most players wait until a ship is about to sink.
        hits = (3 * lengths * draws[0]).clamp(max=lengths - 1).clamp(min=1)
        self._hits_to_dodge = hits.where(draws[1] < early_dodges, torch.inf)
        self._channel_names = channel_names(games.rules)
        self.attacks: list[Decisions] = []
        self.contacts: list[Decisions] = []
        self.timings: list[Decisions] = []
        self.placings: list[Decisions] = []
        self.dodges: list[Decisions] = []
        self.dodgers: list[tuple[Views, Rows]] = []
        self.undodged_costs = torch.full((2 * len(games),), torch.nan)
        while (games.players >= 0).any():
            self._move()
        self.costs = torch.as_tensor(games.turns).float().flatten()
        for player in () if games.solo else range(2):
            self._forecast(self.costs, player, games.winners != player)
        self.undodged_costs = self.costs.where(self.undodged_costs.isnan(), self.undodged_costs)

    def _move(self) -> None:
        games, planes = self._games, self._games.rules.actions
        self._players, self._turns = games.players.astype(np.int64), games.turns
        self._observations, masks = games.observations, games.action_masks
        may_attack, places = masks[:, : planes.attacks], planes.destinations(masks)
        places = places.reshape(len(games), planes.ships, 2 * planes.cells)
        may_move, is_live = np.asarray(places.any(axis=2)), self._players >= 0
        is_placing = ~may_attack.any(axis=1)

        ships, actions = np.full(len(games), -1), np.zeros(len(games), np.int64)
        if len(rows := np.flatnonzero(is_placing)):
            ships[rows] = may_move[rows].argmax(axis=1)
        if len(rows := np.flatnonzero(may_move.any(axis=1) & ~is_placing)):
            ships[rows] = self._time_dodges(rows, may_move[rows])
        for kept, is_due in ((self.placings, is_placing), (self.dodges, ~is_placing)):
            for rows in self._chunks(is_due & (ships >= 0)):
                kept.append(self._hide(rows, ships[rows], places[rows, ships[rows]]))
                first = planes.attacks + 2 * planes.cells * ships[rows]
                actions[rows] = first + kept[-1].choices.numpy()

        if len(rows := np.flatnonzero(is_dodging := ~is_placing & (ships >= 0))):
            self.dodgers.append((games.views(indices=rows), actions[rows]))
            for player in range(2):
                self._forecast(self.undodged_costs, player, is_dodging & (self._players != player))

        is_attacking = is_live & (ships < 0)
        if games.rules.sonar:
            contacts = self._observations[:, self._channel_names.index("enemy_contact")]
            contacts = contacts.reshape(len(games), -1)
            rows = np.flatnonzero(is_attacking & contacts.any(axis=1))
            actions[rows] = (contacts[rows] * (1 + np.random.rand(len(rows), planes.cells))).argmax(
                1
            )
            is_attacking[rows] = False
            if len(rows := rows[np.random.rand(len(rows)) < self._contact_share]):
                made = self._blank_attacks(rows, may_attack[rows])
                self.contacts.append(made._replace(choices=torch.tensor(actions[rows])))
        for rows in self._chunks(is_attacking):
            self.attacks.append(self._attack(rows, may_attack[rows]))
            actions[rows] = self.attacks[-1].choices.numpy()
        games.step(actions)

    def _attack(self, rows: Rows, allowed: NDArray[np.bool_]) -> Decisions:
        made = self._blank_attacks(rows, allowed)
        outputs = self._network(made.observations.to(self._network.device))
        waste = -self._network.values(outputs).races[:, ATTACK].cpu()  # type: ignore[index]
        logits = outputs.attacks.cpu().masked_fill(~made.allowed, IMPOSSIBLE)
        return _drawn(made, logits.log_softmax(1), waste)

    def _blank_attacks(self, rows: Rows, allowed: NDArray[np.bool_]) -> Decisions:
        fleets = np.stack([self._games.occupied(player) for player in (1, 0)])
        ships = fleets[self._players[rows], rows].reshape(len(rows), -1)
        return self._blank(rows, ATTACK, allowed, ships)

    def _time_dodges(self, rows: Rows, may_move: NDArray[np.bool_]) -> Rows:
        """The ship that each player moves, or -1."""
        made = self._blank(rows, DEFENCE, may_move, np.zeros((len(rows), 0)))
        move_logits, waste = self._network.defend(made.observations.to(self._network.device))
        log_probs = timing_log_probs(move_logits.cpu(), made.allowed)
        self.timings.append(_drawn(made, log_probs, waste.cpu()))
        # These are not the network's choices, so they must not be learned as such.
        is_due = self._hits(made.observations) >= self._hits_to_dodge[rows, self._players[rows]]
        is_early, ships = (is_due & made.allowed).max(1)
        return np.asarray(torch.where(is_early, ships, self.timings[-1].choices - 1))

    def _hits(self, observations: Tensor) -> Tensor:
        """On each own ship."""
        first, hits = map(self._channel_names.index, ("own_ship_0", "own_hit"))
        ships = observations[:, first : first + len(self._games.rules.fleet)]
        return (ships & observations[:, hits, None]).flatten(2).sum(2)

    def _hide(self, rows: Rows, ships: Rows, allowed: NDArray[np.bool_]) -> Decisions:
        made = self._blank(rows, DEFENCE, allowed, ships)
        inputs = (
            x.to(self._network.device) for x in (made.observations, made.labels, made.allowed)
        )
        return _drawn(made, self._network.destinations(*inputs).log_probs.cpu(), 0)

    def _blank(
        self, rows: Rows, side: int, allowed: NDArray[np.bool_], ships: NDArray[np.generic]
    ) -> Decisions:
        """Decisions yet to be made, in the mover's own race or, on the defence, in the enemy's."""
        seekers = self._players[rows] if side == ATTACK else 1 - self._players[rows]
        observations = self._observations[rows]
        least = self._least_costs(observations, self._turns[rows, seekers], side)
        races, seen, legal, labels = map(
            torch.as_tensor, (2 * rows + seekers, observations, allowed, ships)
        )
        zeros = torch.zeros(len(rows))
        return Decisions(races, seen, legal, zeros, zeros, least, least, labels)

    def _chunks(self, is_due: NDArray[np.bool_]) -> list[Rows]:
        return chunks_of(np.flatnonzero(is_due), self._games.rules)

    def _least_costs(
        self, observations: NDArray[np.uint8], turns: NDArray[np.int16], side: int
    ) -> Tensor:
        unhit = (
            sum(self._games.rules.fleet) - hit_counts(observations, self._channel_names)[:, side]
        )
        return torch.as_tensor(turns + unhit)

    def _forecast(self, costs: Tensor, player: int, is_due: NDArray[np.bool_]) -> None:
        """Write the critic's forecasts of that player's races, as they stand, into `costs`."""
        for rows in self._chunks(is_due):
            seen = self._games.views(player, rows).observations
            outputs = self._network(torch.as_tensor(seen, device=self._network.device))
            waste = -self._network.values(outputs).races[:, ATTACK].cpu()  # type: ignore[index]
            least = self._least_costs(seen, self._games.turns[rows, player], ATTACK)
            costs[2 * rows + player] = least + waste


def _drawn(blank: Decisions, log_probs: Tensor, waste: Tensor | int) -> Decisions:
    choices = sample(log_probs, torch.rand(len(log_probs)))
    chosen = log_probs.gather(1, choices[:, None])[:, 0]
    return blank._replace(choices=choices, log_probs=chosen, estimates=blank.least_costs + waste)
