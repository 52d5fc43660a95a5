"""What a language model is told: the rules, and then the position."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.play.commands import example_move, moves_explained
from salvo_gym.render.boards import player_scene
from salvo_gym.render.text import ship_symbol, to_plain
from salvo_gym.render.words import count, narrate

INSTRUCTION = 'End your reply with a line such as "Move: fire B2".'


def describe_rules(view: View, instruction: str) -> str:
    """The rules and the moves. `instruction` says what form a reply must have."""
    rules = Rules.of(view.rules, reposition=False) if view.solo else view.rules
    moves = []
    for example, meaning in moves_explained(rules).items():
        # The terminal's help shows a shot as a bare cell, but a model is asked for the verb.
        command = example if " " in example else f"fire {example}"
        moves.append(f"- {command}: {meaning}")
    closing = (
        f"On a board, . is an unmarked cell, and brackets mark the latest moves. {instruction} "
        "A reply without a move, or with an illegal one, wastes your shot."
    )
    opening = " ".join(_rule_sentences(rules, view.solo))
    return "\n".join([opening, "Moves:", *moves, closing])


def describe_position(view: View, mistakes: Sequence[str] = ()) -> str:
    """The player's `mistakes`, the moves from its last one on, the boards and the turn."""
    scene = player_scene(view, solo=view.solo)
    own = [number for number, event in enumerate(view.events) if event["player"] == view.player]
    recent = view.events[max(own, default=0) :]
    news = [
        narrate(view.rules, "You" if player == view.player else "The enemy", list(turn))
        for player, turn in groupby(recent, lambda event: event["player"])
    ]
    paragraphs = [
        "\n".join([*mistakes, *news]),
        to_plain(scene),
        f"{scene.counter}. {scene.headline}.",
    ]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def describe_cost(view: View) -> str:
    """What a mistake at `view` cost, as it is told afterwards."""
    return "Your whole fleet was placed for you." if view.placing else "It cost you a shot."


def _rule_sentences(rules: Rules, solo: bool) -> Iterator[str]:
    corner = cell_name((rules.rows - 1, rules.cols - 1))
    goal = "in as few turns as you can" if solo else "before it sinks yours"
    ships = ", ".join(
        f"{name} ({ship_symbol(rules, ship) * rules.fleet[ship]}, length {rules.fleet[ship]})"
        for ship, name in enumerate(rules.ship_names)
    )
    yield f"You are playing Battleship. Sink the enemy's hidden fleet {goal}."
    yield f"A board runs from A1 to {corner}: a letter is a row, and a number a column."
    yield f"A fleet is: {ships}."
    touch = "They may touch." if rules.touching else "They never touch, even at a corner."
    yield f"Ships lie across or down, and don't overlap. {touch}"
    yield "A ship sinks when all its cells are hit. You can't fire at a cell twice."
    if rules.sunk_report == "flag":
        yield "A sinking doesn't tell which ship it was, and only the last shot is marked as sunk."
    if rules.volley is True:
        yield "A turn has one shot for each of your ships afloat. You make them one at a time."
    elif rules.volley:
        yield f"A turn has {count(rules.volley, 'shot')}. You make them one at a time."
    if rules.sonar:
        limit = "" if rules.sonar is True else f" Each player has {count(rules.sonar, 'ping')}."
        yield f"Sonar marks a cell with a ship as a contact, and one without as clear.{limit}"
    if rules.placement and not solo:
        yield f"First you place your ships, in order, as in: {example_move(rules)}"
