"""The default network: a seeker, a hider, the timing of the dodge, and three critics.

    the enemy's waters -> seeker (or hunter) -> the logits of the attacks, and the belief
                                             -> a summary -> attack critic --+
    its own ships      -> ship encoder       -> a summary -> defence critic -+-> game critic
                                             -> timing: the logit of moving each ship
    its own waters     -> hider              -> the logits of one ship's destinations

A duel is two races: each player's search for the other's fleet. The attack critic and the defence
critic estimate one race each.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, one_hot

from salvo_gym.agents.neural.board import (
    ENEMY_PLANES,
    OWN_PLANES,
    SHIP_FACTS,
    BoardReader,
    CellLinear,
    Waters,
    flags_of,
)
from salvo_gym.agents.neural.covering import COVER_PLANES
from salvo_gym.agents.neural.description import PlacementScorer
from salvo_gym.agents.neural.network import (
    RELUCTANCE_TO_MOVE,
    Network,
    Outputs,
    Values,
    distinct_rows,
    is_exporting,
    perceptron,
)
from salvo_gym.agents.neural.placement_layers import (
    CONTEXT,
    PlacementTower,
    SearchForecast,
    per_destination,
    summarise,
)
from salvo_gym.agents.neural.shapes import PlacementShape
from salvo_gym.engine.rules import Rules

# How sharply a new policy follows its belief: for shots, and for the two measures of a ping.
_SHARPNESS = (3.0, 3.0, 3.0)
# A new policy pings unless a shot has about an even chance.
_PING_HANDICAP = 2.0
_HIDDEN = 32
_HIDER_UNITS = 4  # For each of the seeker's placement units: the hider scores far fewer placements.
_SEEKER_COVERS = 2  # One before any ping, and one now.
# A race's critic gives its return in units of this many turns.
_TURNS_PER_UNIT = 5.0


class Attack(NamedTuple):
    """The seeker's outputs, with its critic's."""

    logits: Tensor  # (batch, attacks), not yet masked.
    belief: Tensor  # (batch, cells): the logit of a ship lying there.
    value: Tensor  # (batch,): minus the turns that the rest of the search is expected to waste.
    summary: Tensor  # (batch, features): what the critics read.


class _SeekerOutputs(NamedTuple):
    """As in `Attack`."""

    logits: Tensor
    belief: Tensor
    summary: Tensor


class Seeker(nn.Module):
    """Reads the enemy's waters, and scores each shot and ping.

    A logit is a learned preference plus a term from the belief, so the policy improves whenever
    the belief does.
    """

    def __init__(self, shape: PlacementShape) -> None:
        super().__init__()
        self.surveys = shape.surveys
        self.has_covers = shape.cover_rounds > 0
        covers = _SEEKER_COVERS if self.has_covers else 0
        units = shape.placement_units

        self.tower = PlacementTower(ENEMY_PLANES, shape)
        # For each cell: a correction to the belief, and the preferences for a shot and a ping.
        self.head = CellLinear(shape.width, 3, zeroed=True)
        self.log_sharpness = nn.Parameter(torch.tensor(_SHARPNESS).log())
        self.scorer = PlacementScorer(units, shape.heads, odds=covers) if units else None
        if self.has_covers:
            # The covers' planes go into the tower, and also straight to the logits.
            self.cover_stem = CellLinear(covers * COVER_PLANES, shape.width, zeroed=True)
            self.cover_trust = nn.Parameter(torch.zeros(covers * COVER_PLANES, CONTEXT))

    def forward(self, channels: Tensor, board: BoardReader) -> _SeekerOutputs:
        marks = board.enemy_marks(channels)
        waters = board.enemy_waters(channels, marks)
        surveys = []
        if self.surveys:
            surveys = [board.before_pings(channels, waters, marks)] * self.surveys
        odds = None
        hints = None
        if self.has_covers:
            odds, cover_planes = board.cover_enemy(waters, marks)
            hints = self.cover_stem(cover_planes)
        priors = None
        if self.scorer is not None:
            priors = self.scorer(waters.barred, board.describe_enemy(waters, marks, odds))
        features, context, log_maps = self.tower(waters, board, surveys, priors, hints)

        # From here on, values for cells are (cells, batch).
        correction, shot_preference, ping_preference = self.head(features)
        log_chances = log_maps[0]  # By the first head, of a ship in the cell.
        belief = log_chances + correction
        shot_sharpness, cell_sharpness, ship_sharpness = self.log_sharpness.exp()
        shots = shot_preference + shot_sharpness * logsigmoid(belief)
        by_covers = channels.new_zeros(())
        if self.has_covers:
            trust = self.cover_trust @ context.T / 4  # (cover planes, batch)
            by_covers = (trust[:, None] * cover_planes).sum(0)

        if board.rules.sonar:
            # A ping is measured by the new ship cells in its window, and by the ships it finds.
            unseen = belief.sigmoid() * marks.unexplored
            cells_found = board.geometry.window_sums(unseen[None])[0]
            by_cells = cell_sharpness * (cells_found + 1e-4).log()
            log_ships_found = log_maps[-1]  # By the last head.
            worth = by_cells + ship_sharpness * log_ships_found + by_covers
            # Like the shots' term, the worth is made at most 0, and that for the best window.
            pings = ping_preference + worth - (worth.amax(0) + _PING_HANDICAP)
            logits = torch.cat([shots, pings])
        else:
            logits = shots + by_covers
        return _SeekerOutputs(logits.T, belief.T, summarise(features, context))


class Hider(nn.Module):
    """Reads the player's own waters, and scores each destination of a ship.

    Its scores are `(batch, 2, destinations)`: a forecast of the turns unseen, and a preference.
    """

    def __init__(self, shape: PlacementShape) -> None:
        super().__init__()
        self.tower = PlacementTower(OWN_PLANES, shape)
        self.head = CellLinear(shape.width, 2, zeroed=True)
        self.forecast = SearchForecast(shape.width, shape.searchers) if shape.searchers else None
        self.trust = nn.Linear(CONTEXT, 2)  # How much of `forecast` goes into each score.
        nn.init.zeros_(self.trust.weight)
        nn.init.zeros_(self.trust.bias)
        units = _HIDER_UNITS * shape.placement_units
        covers = 1 if shape.cover_rounds else 0
        self.scorer = PlacementScorer(units, outputs=1, odds=covers) if units else None

    def forward(
        self, channels: Tensor, ships: Tensor, allowed: Tensor, board: BoardReader
    ) -> Tensor:
        waters = board.own_waters(channels, ships)
        if self.scorer is None:
            return self._by_layers(waters, ships, allowed, board)
        descriptions = board.describe_own(waters, ships, allowed)
        by_placement = self.scorer(torch.zeros_like(waters.barred), descriptions)[0]
        preference = board.by_destination(by_placement, ships)
        scores = torch.stack([torch.zeros_like(preference), preference], 1)
        # Only a dodge runs the tower too. Placing is several times as fast without it.
        is_dodging = 1 - waters.phase.view(-1, 1, 1)
        if is_exporting() or is_dodging.any():
            scores = scores + is_dodging * self._by_layers(waters, ships, allowed, board)
        return scores

    def _by_layers(
        self, waters: Waters, ships: Tensor, allowed: Tensor, board: BoardReader
    ) -> Tensor:
        features, context, _ = self.tower(waters, board)
        scores = per_destination(self.head(features), ships, board)
        if self.forecast is None or not board.rules.sonar:
            return scores
        turns = self.forecast(features, ships, allowed, board).mean(1, keepdim=True)
        return torch.addcmul(scores, self.trust(context)[:, :, None], turns)


class PlacementNetwork(Network):
    """No weight depends on the rules, so the same weights play any board and fleet."""

    shape: PlacementShape
    # Mirrored cells tie, and rounding, which differs between runtimes, must not choose among them.
    tie_margin = 1e-3

    def __init__(self, rules: Rules, shape: PlacementShape) -> None:
        super().__init__(rules, shape)
        self.board = BoardReader(rules, shape.cover_rounds)
        self.seeker = Seeker(shape)
        self.hider = Hider(shape)
        *hidden_layers, _ = perceptron(SHIP_FACTS, _HIDDEN, 1)
        self.ship_encoder = nn.Sequential(*hidden_layers)
        self.timing = nn.Linear(_HIDDEN, 1)
        summary = shape.width + CONTEXT
        self.attack_critic = perceptron(summary, 2 * _HIDDEN, 1)
        self.defence_critic = perceptron(_HIDDEN, _HIDDEN, 1)
        # It reads both summaries and both races' returns, and gives a return and a win's logit.
        self.game_critic = perceptron(summary + _HIDDEN + 2, _HIDDEN, 2)
        # The hunt for a last ship after a dodge is a game of its own, with weights of its own.
        self.hunter = Seeker(shape) if shape.hunter else None
        self.register_buffer("hiding_sharpness", torch.tensor(1.0))

    def forward(self, observations: Tensor) -> Outputs:
        channels = self.board.channels(observations)
        attacks, belief, summary = self._seek(channels)
        move_logits, own_summary = self._read_own_ships(channels)
        return Outputs(attacks, move_logits, belief, features=(summary, own_summary))

    def values(self, outputs: Outputs) -> Values:
        return self._values(*outputs.features)

    def attack(self, observations: Tensor) -> Attack:
        """The seeker's half of `forward`, for training.

        Many games open alike, so each distinct chart of the enemy's waters is read only once.
        """
        distinct, copies = distinct_rows(observations[:, self.board.enemy_channels])
        channels = self.board.channels(observations.index_select(0, distinct))
        logits, belief, summary = self._seek(channels)
        value = _TURNS_PER_UNIT * self.attack_critic(summary)[:, 0]
        by_chart = Attack(logits, belief, value, summary)
        return Attack._make(part.index_select(0, copies) for part in by_chart)

    def win_logit(self, observations: Tensor, attack: Attack) -> Tensor:
        """The game critic's, given the `attack` that was worked out for the same positions."""
        _, own_summary = self._read_own_ships(self.board.channels(observations))
        return self._values(attack.summary, own_summary).win_logit

    def is_for_hunter(self, observations: Tensor) -> Tensor:
        """Whether the hunter's weights, and not the seeker's, choose each position's attack."""
        flags = observations[:, :, 0, 0].T.to(self.device, torch.float32)  # As `flags_of`.
        is_hunt = self.board.is_hunt(flags).to(observations.device)
        return is_hunt & (self.hunter is not None)

    def defend(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of moving each ship, and the defence's return. The seeker doesn't run."""
        move_logits, own_summary = self._read_own_ships(self.board.channels(observations))
        return move_logits, _TURNS_PER_UNIT * self.defence_critic(own_summary)[:, 0]

    @torch.no_grad()
    def drop_hiding_forecast(self) -> None:
        """Zero the forecast of the turns unseen, for a run that won't train it.

        It would otherwise go stale, and mislead the dodge of a later run that used it.
        """
        self.hiding_sharpness.zero_()
        for weights in (*self.hider.head.parameters(), *self.hider.trust.parameters()):
            of_forecast, _of_preference = weights
            of_forecast.zero_()

    def for_rules(self, rules: Rules) -> "PlacementNetwork":
        if rules == self.rules:
            return self
        with torch.random.fork_rng(devices=[]):  # Its own first weights are thrown away.
            twin = PlacementNetwork(rules, self.shape).to(self.device)
        twin.load_state_dict(self.state_dict(keep_vars=True), assign=True)
        return twin

    def _values(self, enemy_summary: Tensor, own_summary: Tensor) -> Values:
        """Each race's critic reads only that race's waters, so the other's luck adds no noise."""
        races = torch.cat([self.attack_critic(enemy_summary), self.defence_critic(own_summary)], 1)
        whole_game = torch.cat([enemy_summary, own_summary, races.detach()], 1)
        game, win_logit = self.game_critic(whole_game).unbind(1)
        return Values(game, win_logit, _TURNS_PER_UNIT * races)

    def _seek(self, channels: Tensor) -> _SeekerOutputs:
        """Give the positions of a hunt to the hunter, if there is one, and others to the seeker."""
        is_hunt = self.board.is_hunt(flags_of(channels))
        if self.hunter is None or not (is_exporting() or is_hunt.any()):
            outputs: _SeekerOutputs = self.seeker(channels, self.board)
            return outputs

        if is_exporting():  # Both run on every position.
            by_hunter = self.hunter(channels, self.board)
            by_seeker = self.seeker(channels, self.board)
            return _SeekerOutputs._make(
                torch.where(is_hunt[:, None], hunter_part, seeker_part)
                for hunter_part, seeker_part in zip(by_hunter, by_seeker, strict=True)
            )

        groups = []
        for module, rows in ((self.seeker, ~is_hunt), (self.hunter, is_hunt)):
            if rows.any():
                groups.append(module(channels[:, :, rows], self.board))
        # The seeker's positions come first. The inverse of that sort puts them all back in order.
        order = is_hunt.argsort(stable=True).argsort()
        return _SeekerOutputs._make(torch.cat(parts)[order] for parts in zip(*groups, strict=True))

    def _read_own_ships(self, channels: Tensor) -> tuple[Tensor, Tensor]:
        """The logit of moving each ship, and as a summary the mean features of those afloat."""
        facts, is_afloat = self.board.own_ships(channels)
        ships = self.ship_encoder(facts)  # (batch, ships, _HIDDEN)
        move_logits = self.timing(ships)[:, : self.movable_ships, 0] - RELUCTANCE_TO_MOVE
        summary = (ships * is_afloat).sum(1) / is_afloat.sum(1).clamp(min=1)
        return move_logits, summary

    def _score_destinations(
        self, observations: Tensor, ships: Tensor, allowed: Tensor
    ) -> tuple[Tensor, Tensor]:
        if is_exporting():
            scores = self.hider(self.board.channels(observations), ships, allowed, self.board)
        else:
            scores = self._score_distinct(observations, ships, allowed)
        turns, preference = scores.unbind(1)
        return turns, preference

    def _score_distinct(self, observations: Tensor, ships: Tensor, allowed: Tensor) -> Tensor:
        """The hider runs once for each distinct position. A fleet's first ships have few."""
        is_moved = one_hot(ships, len(self.rules.fleet)).bool()
        distinct, copies = distinct_rows(observations, is_moved, allowed)
        channels = self.board.channels(observations.index_select(0, distinct))
        scores: Tensor = self.hider(channels, ships[distinct], allowed[distinct], self.board)
        return scores[copies]
