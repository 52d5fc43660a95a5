"""A network plays both seats of a batch of games to the end, and its decisions are kept.

A race is one player's search for the other's fleet, and an episode is the part of a race before or
after the enemy's dodge. An episode's cost is the seeker's turns at its end, counted from the game's
start. Hide-and-seek uses only the first of a game's four episodes:

    episode        seeker   part
    4 * game       0        before the dodge
    4 * game + 1   0        after it
    4 * game + 2   1        before the dodge
    4 * game + 3   1        after it
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from salvo_gym.agents.neural.distribution import sample, timing_log_probs
from salvo_gym.agents.neural.network import IMPOSSIBLE, chunks_of
from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.games import Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views
from salvo_gym.envs.features import hit_counts
from salvo_gym.training.sb3.buffer import ATTACK, DEFENCE

Rows = NDArray[np.int64]
Columns = TypeVar("Columns", bound=tuple[Tensor, ...])  # A named tuple of tensors of one length.

EPISODES_PER_GAME = 4
_NO_SHIP = -1
_NO_ACTION = -1
_DODGES_PER_CALL = 64


class Decisions(NamedTuple):
    """Choices of one kind, a row each: an attack, whether to dodge, or a ship's destination."""

    episodes: Tensor  # The one whose cost the choice affects.
    observations: Tensor
    allowed: Tensor
    choices: Tensor
    log_probs: Tensor
    least_costs: Tensor  # The episode's cost if every later turn were a hit.
    forecasts: Tensor  # The critic's, of that cost.
    labels: Tensor  # For an attack, the cells of the enemy's ships. For a destination, the ship.


@dataclass
class Rollout:
    """What happened in a batch of games. Each list has an entry for each call of the network.

    Attributes:
        costs: Of each episode. The critic forecasts the rest of one that a dodge or a defeat cut
            short. Without a dodge, a seeker's two episodes cost the same.
        wins: For each episode, 1 if its seeker won. It is `None` in hide-and-seek.
        attacks: The shots and pings that the network chose.
        contacts: Shots at sonar contacts, which it wasn't asked about.
        placings: The destinations of the ships that were placed.
        timings: The choices between attacking and dodging.
        dodges: The destinations of the ships that dodged.
        dodgers: The views in which a ship dodged, with the actions.
    """

    costs: Tensor
    wins: Tensor | None = None
    attacks: list[Decisions] = field(default_factory=list)
    contacts: list[Decisions] = field(default_factory=list)
    placings: list[Decisions] = field(default_factory=list)
    timings: list[Decisions] = field(default_factory=list)
    dodges: list[Decisions] = field(default_factory=list)
    dodgers: list[tuple[Views, Rows]] = field(default_factory=list)


class _Observed(NamedTuple):
    """Some of the games, as their movers see them."""

    games: Rows
    players: Rows  # Who is to move, or -1.
    turns: NDArray[np.int16]  # (games, players)
    observations: NDArray[np.uint8]
    masks: NDArray[np.bool_]

    def select(self, rows: Rows) -> "_Observed":
        return _Observed._make(column[rows] for column in self)

    def chunks(self, is_due: NDArray[np.bool_], rules: Rules) -> list["_Observed"]:
        return [self.select(rows) for rows in chunks_of(np.flatnonzero(is_due), rules)]


def episode_number(games: Rows, seekers: Rows | int, *, after_dodge: Rows | int = 0) -> Rows:
    return EPISODES_PER_GAME * games + 2 * seekers + after_dodge


def is_after_dodge(episodes: Tensor) -> Tensor:
    return episodes % 2 == 1


def joined(parts: Sequence[Columns]) -> Columns:
    return type(parts[0])(*map(torch.cat, zip(*parts, strict=True)))


def selected(table: Columns, rows: Tensor, device: torch.device | None = None) -> Columns:
    """`rows` is indices or a mask."""
    indices = rows.nonzero()[:, 0] if rows.dtype == torch.bool else rows
    return type(table)(*(column.index_select(0, indices).to(device) for column in table))


@torch.inference_mode()
def play(
    network: PlacementNetwork, games: Games, contact_share: float = 0, early_dodges: float = 0
) -> Rollout:
    """Play the games to their end.

    Args:
        network: Takes both seats.
        games: New games, or ones in which some fleets are already placed.
        contact_share: A shot at a sonar contact always hits, so it is taken without asking the
            network. This share of such shots is kept, to teach the network to do the same.
        early_dodges: The chance that a ship moves once it is damaged, whatever the network chose.
    """
    rules = games.rules
    rollout = Rollout(costs=torch.full((EPISODES_PER_GAME * len(games),), torch.nan))
    hits_to_dodge = _draw_early_dodges(games, early_dodges)
    # The ship that each mover has chosen to dodge with, while it waits for its destination.
    dodging_ships = np.full(len(games), _NO_SHIP)
    while (is_live := games.players >= 0).any():
        positions = _Observed(
            games=np.arange(len(games)),
            players=games.players.astype(np.int64),
            turns=games.turns,
            observations=games.observations,
            masks=games.action_masks,
        )
        actions = np.full(len(games), _NO_ACTION)
        _place(network, positions, actions, rollout)
        is_attacking = is_live & (actions == _NO_ACTION)
        if rules.reposition and not games.solo:
            is_choosing = is_attacking & (dodging_ships == _NO_SHIP)
            _time_dodges(network, positions, is_choosing, hits_to_dodge, dodging_ships, rollout)
            is_attacking &= dodging_ships == _NO_SHIP
            # A call of the hider takes long however few it serves, so dodges wait for each other.
            if (dodging_ships != _NO_SHIP).sum() >= min(_DODGES_PER_CALL, is_live.sum() / 2):
                _dodge(network, games, positions, dodging_ships, actions, rollout)
                dodging_ships[:] = _NO_SHIP
        if rules.sonar:
            _fire_at_contacts(games, positions, is_attacking, contact_share, actions, rollout)
        for chunk in _similar_chunks(rules, positions, is_attacking & (actions == _NO_ACTION)):
            attacks = _attack(network, games, chunk)
            rollout.attacks.append(attacks)
            actions[chunk.games] = attacks.choices.numpy()
        moving = np.flatnonzero(actions != _NO_ACTION)
        games.step(actions[moving], moving)
    _settle_costs(network, games, rollout)
    return rollout


def _similar_chunks(
    rules: Rules, positions: _Observed, is_due: NDArray[np.bool_]
) -> list[_Observed]:
    """Chunks whose positions mostly have the same enemy ships afloat, which run faster."""
    rows = np.flatnonzero(is_due)
    kinds = ("enemy_afloat_", "enemy_has_moved")
    channels = [at for at, name in enumerate(channel_names(rules)) if name.startswith(kinds)]
    if channels:
        rows = rows[np.lexsort(positions.observations[:, channels, 0, 0][rows].T)]
    return [positions.select(chunk) for chunk in chunks_of(rows, rules)]


def _place(
    network: PlacementNetwork, positions: _Observed, actions: Rows, rollout: Rollout
) -> None:
    """Fill in the actions of the movers who are placing."""
    rules = network.rules
    may_attack = np.asarray(positions.masks[:, : rules.actions.attacks].any(axis=1))
    for chunk in positions.chunks(~may_attack, rules):
        ships = _destinations(rules, chunk).any(axis=2).argmax(axis=1)
        placings = _choose_destinations(network, chunk, ships, after_dodge=0)
        rollout.placings.append(placings)
        actions[chunk.games] = _actions_of(rules, placings)


def _attack(network: PlacementNetwork, games: Games, positions: _Observed) -> Decisions:
    undecided = _undecided_attacks(games, positions)
    attack = network.attack(undecided.observations.to(network.device))
    logits = attack.logits.cpu().masked_fill(~undecided.allowed, IMPOSSIBLE)
    return _decided(undecided, logits.log_softmax(1), wasted_turns=-attack.value.cpu())


def _fire_at_contacts(
    games: Games,
    positions: _Observed,
    is_attacking: NDArray[np.bool_],
    kept_share: float,
    actions: Rows,
    rollout: Rollout,
) -> None:
    """Fill in the actions of the attackers who have a sonar contact."""
    channel = channel_names(games.rules).index("enemy_contact")
    contacts = positions.observations[:, channel].reshape(len(games), -1)
    rows = np.flatnonzero(is_attacking & contacts.any(axis=1))
    tie_breaks = 1 + np.random.rand(len(rows), games.rules.cells)
    actions[rows] = (contacts[rows] * tie_breaks).argmax(axis=1)
    kept = rows[np.random.rand(len(rows)) < kept_share]
    if len(kept):
        shots = _undecided_attacks(games, positions.select(kept))
        rollout.contacts.append(shots._replace(choices=torch.tensor(actions[kept])))


def _time_dodges(
    network: PlacementNetwork,
    positions: _Observed,
    is_choosing: NDArray[np.bool_],
    hits_to_dodge: Tensor,
    dodging_ships: Rows,
    rollout: Rollout,
) -> None:
    """Fill in the ships that dodge now. Choice 0 is to attack, and `1 + ship` to move that ship."""
    rules = network.rules
    may_move = np.asarray(_destinations(rules, positions).any(axis=2))
    rows = np.flatnonzero(is_choosing & may_move.any(axis=1))
    if len(rows) == 0:
        return
    no_labels = np.zeros((len(rows), 0))
    undecided = _undecided(rules, positions.select(rows), DEFENCE, 1, may_move[rows], no_labels)
    move_logits, wasted_turns = network.defend(undecided.observations.to(network.device))
    log_probs = timing_log_probs(move_logits.cpu(), undecided.allowed)
    timings = _decided(undecided, log_probs, wasted_turns.cpu())
    rollout.timings.append(timings)

    # An early dodge isn't the network's choice, so the timings don't record it.
    hits = _hits_on_own_ships(rules, timings.observations)
    is_due = (hits >= hits_to_dodge[rows, positions.players[rows]]) & timings.allowed
    is_early, early_ships = is_due.max(1)
    dodging_ships[rows] = torch.where(is_early, early_ships, timings.choices - 1).numpy()


def _dodge(
    network: PlacementNetwork,
    games: Games,
    positions: _Observed,
    ships: Rows,
    actions: Rows,
    rollout: Rollout,
) -> None:
    """Fill in the actions that move those ships, and end the enemies' first episodes."""
    for chunk in positions.chunks(ships != _NO_SHIP, games.rules):
        dodges = _choose_destinations(network, chunk, ships[chunk.games], after_dodge=1)
        rollout.dodges.append(dodges)
        actions[chunk.games] = _actions_of(games.rules, dodges)
        rollout.dodgers.append((games.views(indices=chunk.games), actions[chunk.games]))
        seekers = 1 - chunk.players
        ended = episode_number(chunk.games, seekers)
        rollout.costs[ended] = _forecast_costs(network, games, chunk.games, seekers)


def _draw_early_dodges(games: Games, chance: float) -> Tensor:
    """Shape `(games, players, ships)`: the hits after which each ship dodges, or infinity.

    A chance on every turn instead would pay the seeker to leave ships unfinished.
    """
    lengths = torch.tensor(games.rules.fleet)
    shape = (len(games), 2, len(lengths))
    # At least two in three come one hit before the sinking, which is when most players dodge.
    hits = (3 * lengths * torch.rand(shape)).clamp(max=lengths - 1).clamp(min=1)
    return hits.where(torch.rand(shape) < chance, torch.inf)


def _hits_on_own_ships(rules: Rules, observations: Tensor) -> Tensor:
    """Shape `(batch, ships)`."""
    names = channel_names(rules)
    first_ship = names.index("own_ship_0")
    ships = observations[:, first_ship : first_ship + len(rules.fleet)]
    return (ships & observations[:, names.index("own_hit"), None]).flatten(2).sum(2)


def _destinations(rules: Rules, positions: _Observed) -> NDArray[np.bool_]:
    """Shape `(batch, ships, destinations)`: where each ship may go."""
    allowed = rules.actions.destinations(positions.masks)
    return allowed.reshape(len(allowed), len(rules.fleet), 2 * rules.cells)


def _choose_destinations(
    network: PlacementNetwork, positions: _Observed, ships: Rows, after_dodge: int
) -> Decisions:
    allowed = _destinations(network.rules, positions)[np.arange(len(ships)), ships]
    undecided = _undecided(network.rules, positions, DEFENCE, after_dodge, allowed, ships)
    destinations = network.destinations(
        undecided.observations.to(network.device),
        undecided.labels.to(network.device),
        undecided.allowed.to(network.device),
    )
    return _decided(undecided, destinations.log_probs.cpu(), wasted_turns=0)


def _actions_of(rules: Rules, destinations: Decisions) -> Rows:
    first_of_ship = rules.actions.attacks + 2 * rules.cells * destinations.labels
    return (first_of_ship + destinations.choices).numpy()


def _undecided_attacks(games: Games, positions: _Observed) -> Decisions:
    rules = games.rules
    enemy_fleets = np.stack([games.occupied(1), games.occupied(0)])
    ships = enemy_fleets[positions.players, positions.games].reshape(-1, rules.cells)
    allowed = positions.masks[:, : rules.actions.attacks].copy()
    after_dodge = np.zeros(len(allowed), np.int64)
    if rules.reposition:
        channel = channel_names(rules).index("enemy_has_moved")
        after_dodge[:] = positions.observations[:, channel, 0, 0]
    return _undecided(rules, positions, ATTACK, after_dodge, allowed, ships)


def _undecided(
    rules: Rules,
    positions: _Observed,
    side: int,
    after_dodge: Rows | int,
    allowed: NDArray[np.bool_],
    labels: NDArray[np.generic],
) -> Decisions:
    """Decisions without a choice yet, in the mover's episode or, on the defence, the enemy's."""
    seekers = positions.players if side == ATTACK else 1 - positions.players
    turns = positions.turns[np.arange(len(seekers)), seekers]
    least_costs = _least_costs(rules, positions.observations, turns, side)
    return Decisions(
        episodes=torch.as_tensor(episode_number(positions.games, seekers, after_dodge=after_dodge)),
        observations=torch.as_tensor(positions.observations),
        allowed=torch.as_tensor(allowed),
        choices=torch.zeros(len(seekers), dtype=torch.int64),
        log_probs=torch.zeros(len(seekers)),
        least_costs=least_costs,
        forecasts=least_costs,
        labels=torch.as_tensor(labels),
    )


def _decided(undecided: Decisions, log_probs: Tensor, wasted_turns: Tensor | int) -> Decisions:
    """`wasted_turns` is the critic's forecast of the later turns that will hit nothing."""
    choices = sample(log_probs, torch.rand(len(log_probs)))
    return undecided._replace(
        choices=choices,
        log_probs=log_probs.gather(1, choices[:, None])[:, 0],
        forecasts=undecided.least_costs + wasted_turns,
    )


def _least_costs(
    rules: Rules, observations: NDArray[np.uint8], turns: NDArray[np.int16], side: int
) -> Tensor:
    hits = hit_counts(observations, channel_names(rules))[:, side]
    return torch.as_tensor(turns + sum(rules.fleet) - hits)


def _forecast_costs(network: PlacementNetwork, games: Games, rows: Rows, seekers: Rows) -> Tensor:
    """What the critic expects these seekers' episodes to cost, as the games stand."""
    both_seats = np.stack([games.views(player, rows).observations for player in range(2)])
    observations = both_seats[seekers, np.arange(len(rows))]
    least_costs = _least_costs(games.rules, observations, games.turns[rows, seekers], ATTACK)
    attack = network.attack(torch.as_tensor(observations, device=network.device))
    return least_costs - attack.value.cpu()


def _settle_costs(network: PlacementNetwork, games: Games, rollout: Rollout) -> None:
    """Give every episode that no dodge ended the cost of its seeker's whole search."""
    totals = torch.as_tensor(games.turns).float()  # (games, players)
    if not games.solo:
        winners = games.winners.astype(np.int64)
        for rows in chunks_of(np.arange(len(games)), games.rules):
            losers = 1 - winners[rows]
            totals[rows, losers] = _forecast_costs(network, games, rows, losers)
        has_won = torch.as_tensor(winners[:, None] == np.arange(2))
        rollout.wins = has_won.float().repeat_interleave(2)
    rollout.costs = torch.where(rollout.costs.isnan(), totals.repeat_interleave(2), rollout.costs)
