"""The default network: a seeker, a hider, the timing of the dodge, and a critic for each race."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, one_hot

from salvo_gym.agents.neural.board import (
    ENEMY_PLANES,
    OWN_PLANES,
    SHIP_FACTS,
    Board,
    CellLinear,
    Waters,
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
from salvo_gym.agents.neural.old_layers import before_pings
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
PING_HANDICAP = 2.0
_HIDDEN = 32
_HIDER_UNITS = 4  # For each of the seeker's placement units: the hider scores far fewer placements.
# The races' returns are counted in turns.
_TURNS_PER_UNIT = 5.0


class Attack(NamedTuple):
    logits: Tensor  # (batch, attacks), not yet masked.
    belief: Tensor  # (batch, cells): the logit of a ship lying there.
    value: Tensor  # (batch,): minus the turns that the rest of the search is expected to waste.
    summary: Tensor  # (batch, features): what the critics read.


class Seeker(nn.Module):
    """Reads the enemy's waters. Its logits follow its belief, so a better belief plays better."""

    def __init__(self, shape: PlacementShape) -> None:
        super().__init__()
        self.tower, self.surveys = PlacementTower(ENEMY_PLANES, shape), shape.surveys
        self.head = CellLinear(shape.width, 3, zeroed=True)
        self.log_sharpness = nn.Parameter(torch.tensor(_SHARPNESS).log())
        units, covers = shape.placement_units, 2 * bool(shape.cover_rounds)
        self.scorer = PlacementScorer(units, shape.heads, covers) if units else None
        self.has_covers = bool(covers)
        if covers:
            self.cover_stem = CellLinear(covers * COVER_PLANES, shape.width, zeroed=True)
            self.cover_trust = nn.Parameter(torch.zeros(covers * COVER_PLANES, CONTEXT))

    def forward(self, channels: Tensor, board: Board) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of the attacks, the belief, and a summary."""
        marks = board.enemy_marks(channels)
        waters = board.enemy_waters(channels, marks)
        surveys = [before_pings(board, channels, waters)] * self.surveys if self.surveys else []
        odds = None
        hints = None
        if self.has_covers:
            odds, cover_planes = board.cover_enemy(waters, marks)
            hints = self.cover_stem(cover_planes)
        priors = None
        if self.scorer is not None:
            priors = self.scorer(waters.barred, board.describe_enemy(waters, marks, odds))
        features, context, logs = self.tower(waters, board, surveys, priors, hints)

        correction, fire, ping = self.head(features)  # Each is (cells, batch).
        belief = logs[0] + correction
        sharpness = self.log_sharpness.exp()
        logits = fire + sharpness[0] * logsigmoid(belief)
        planned = channels.new_zeros(())
        if self.has_covers:
            trust = self.cover_trust @ context.T / 4
            planned = (trust[:, None] * cover_planes).sum(0)
        if board.rules.sonar:
            finds = board.geometry.window_sums((belief.sigmoid() * marks.unexplored)[None])[0]
            worth = sharpness[1] * (finds + 1e-4).log() + sharpness[2] * logs[-1] + planned
            # Like the shots' term, this is at most 0, and that for the best window.
            ping = ping + worth - (worth.amax(0) + PING_HANDICAP)
            logits = torch.cat([logits, ping])
        else:
            logits = logits + planned
        return logits.T, belief.T, summarise(features, context)


class Hider(nn.Module):
    """Reads the player's own waters, and scores each destination of a ship."""

    def __init__(self, shape: PlacementShape) -> None:
        super().__init__()
        self.tower = PlacementTower(OWN_PLANES, shape)
        self.head = CellLinear(shape.width, 2, zeroed=True)
        self.forecast = SearchForecast(shape.width, shape.searchers) if shape.searchers else None
        self.trust = nn.Linear(CONTEXT, 2)
        nn.init.zeros_(self.trust.weight)
        nn.init.zeros_(self.trust.bias)
        units = _HIDER_UNITS * shape.placement_units
        self.scorer = PlacementScorer(units, 1, bool(shape.cover_rounds)) if units else None

    def forward(self, channels: Tensor, ships: Tensor, allowed: Tensor, board: Board) -> Tensor:
        """Shape `(batch, 2, placements)`: the turns unseen, and a preference."""
        waters = board.own_waters(channels, ships)
        if self.scorer is None:
            return self._by_layers(waters, ships, allowed, board)
        described = board.describe_own(waters, ships, allowed)
        by_placement = self.scorer(torch.zeros_like(waters.barred), described)[0]
        preference = board.by_destination(by_placement, ships)
        scores = torch.stack([torch.zeros_like(preference), preference], 1)
        # Placing then goes by the descriptions alone, which is several times as fast.
        is_dodging = 1 - waters.facts[:, :1, None]
        if is_exporting() or is_dodging.any():
            scores = scores + is_dodging * self._by_layers(waters, ships, allowed, board)
        return scores

    def _by_layers(self, waters: Waters, ships: Tensor, allowed: Tensor, board: Board) -> Tensor:
        features, context, _ = self.tower(waters, board)
        scores = per_destination(self.head(features), ships, board)
        if self.forecast is None or not board.rules.sonar:
            return scores
        turns = self.forecast(features, ships, allowed, board).mean(1, keepdim=True)
        return torch.addcmul(scores, self.trust(context)[:, :, None], turns)


class PlacementNetwork(Network):
    shape: PlacementShape
    # Mirrored cells tie, and rounding, which differs between runtimes, must not choose among them.
    tie_margin = 1e-3

    def __init__(self, rules: Rules, shape: PlacementShape) -> None:
        super().__init__(rules, shape)
        self.board = Board(rules, shape.cover_rounds)
        self.seeker, self.hider = Seeker(shape), Hider(shape)
        self.ship_encoder = nn.Sequential(*list(perceptron(SHIP_FACTS, _HIDDEN, 1))[:-1])
        self.timing = nn.Linear(_HIDDEN, 1)
        summary = shape.width + CONTEXT
        self.attack_critic = perceptron(summary, 2 * _HIDDEN, 1)
        self.defence_critic = perceptron(_HIDDEN, _HIDDEN, 1)
        self.game_critic = perceptron(summary + _HIDDEN + 2, _HIDDEN, 2)
        # The hunt for a last ship after a dodge is a game of its own, with weights of its own.
        self.hunter = Seeker(shape) if shape.hunter else None
        self.register_buffer("hiding_sharpness", torch.tensor(1.0))

    def forward(self, observations: Tensor) -> Outputs:
        channels = self.board.channels(observations)
        attacks, belief, summary = self._seek(channels)
        move_logits, own = self._read_own_ships(channels)
        return Outputs(attacks, move_logits, belief, (summary, own))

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
        return Attack._make(
            each.index_select(0, copies) for each in (logits, belief, value, summary)
        )

    def win_logit(self, observations: Tensor, attack: Attack) -> Tensor:
        _, own = self._read_own_ships(self.board.channels(observations))
        return self._values(attack.summary, own).win_logit

    def is_for_hunter(self, observations: Tensor) -> Tensor:
        """Whether the hunter's weights, and not the seeker's, choose each position's attack."""
        flags = observations[:, :, 0, 0].T.to(self.device, torch.float32)
        return self.board.is_hunt(flags).to(observations.device) & (self.hunter is not None)

    def defend(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of moving, and the defence's return, without the seeker's time."""
        move_logits, own = self._read_own_ships(self.board.channels(observations))
        return move_logits, _TURNS_PER_UNIT * self.defence_critic(own)[:, 0]

    @torch.no_grad()
    def drop_hiding_forecast(self) -> None:
        """Left untrained, it would go stale, and wreck the dodge of a later run that used it."""
        self.hiding_sharpness.zero_()
        for weights in (*self.hider.head.parameters(), *self.hider.trust.parameters()):
            weights[0] = 0

    def for_rules(self, rules: Rules) -> "PlacementNetwork":
        if rules == self.rules:
            return self
        with torch.random.fork_rng(devices=[]):  # Its own first weights are thrown away.
            twin = PlacementNetwork(rules, self.shape).to(self.device)
        twin.load_state_dict(self.state_dict(keep_vars=True), assign=True)
        return twin

    def _values(self, enemy: Tensor, own: Tensor) -> Values:
        """Each race's critic reads only its own waters, and so never sees the other's luck."""
        races = torch.cat([self.attack_critic(enemy), self.defence_critic(own)], 1)
        game, win_logit = self.game_critic(torch.cat([enemy, own, races.detach()], 1)).unbind(1)
        return Values(game, win_logit, _TURNS_PER_UNIT * races)

    def _seek(self, channels: Tensor) -> Sequence[Tensor]:
        is_hunting = self.board.is_hunt(channels[:, 0])
        if self.hunter is None or not (is_exporting() or is_hunting.any()):
            return self.seeker(channels, self.board)  # type: ignore[no-any-return]
        if is_exporting():
            both = zip(*(x(channels, self.board) for x in (self.hunter, self.seeker)), strict=True)
            return [hunting.where(is_hunting[:, None], other) for hunting, other in both]
        parts = (self.seeker, ~is_hunting), (self.hunter, is_hunting)
        outputs = [part(channels[:, :, rows], self.board) for part, rows in parts if rows.any()]
        order = is_hunting.argsort(stable=True).argsort()
        return [torch.cat(each)[order] for each in zip(*outputs, strict=True)]

    def _read_own_ships(self, channels: Tensor) -> tuple[Tensor, Tensor]:
        """The logit of moving each ship, and a summary of those afloat."""
        facts, afloat = self.board.own_ships(channels)
        ships = self.ship_encoder(facts)
        move_logits = self.timing(ships)[:, : self.movable_ships, 0] - RELUCTANCE_TO_MOVE
        return move_logits, (ships * afloat).sum(1) / afloat.sum(1).clamp(min=1)

    def _score_destinations(
        self, observations: Tensor, ships: Tensor, allowed: Tensor
    ) -> tuple[Tensor, Tensor]:
        if is_exporting():
            scores = self.hider(self.board.channels(observations), ships, allowed, self.board)
            return scores[:, 0], scores[:, 1]
        # A fleet's first ships are placed from few positions.
        is_moved = one_hot(ships, len(self.rules.fleet)).bool()
        distinct, copies = distinct_rows(observations, is_moved, allowed)
        channels = self.board.channels(observations.index_select(0, distinct))
        scores = self.hider(channels, ships[distinct], allowed[distinct], self.board)[copies]
        return scores[:, 0], scores[:, 1]
