"""The manual's tables say what the code does."""

import ast
import re
from pathlib import Path

import gymnasium as gym

import salvo_gym
from salvo_gym import Fire, Ping, Reposition, Rules, decode_action
from salvo_gym.engine.channels import channel_names
from salvo_gym.players.registry import AGENT_NAMES
from salvo_gym.players.scripted import style
from tests.variants import every_option, house_rules

ROOT = Path(__file__).parents[2]


def table(page, first_heading):
    """The rows of a page's table, without code marks."""
    text = (ROOT / "docs" / page).read_text("utf-8").replace("`", "")
    (found,) = [part for part in text.split("\n\n") if part.startswith(f"| {first_heading} |")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in found.splitlines()[2:]]


def test_the_ids():
    rows = table("environments.md", "id")
    assert {row[0] for row in rows} == {name for name in gym.registry if name.startswith("Salvo")}
    for env_id, preset, shape, actions, _ in rows:
        env = gym.make(env_id)
        name, _, option = preset.partition(", with ")
        assert env.unwrapped.rules == Rules.of(name, placement=option == "placement=True")
        assert (str(env.observation_space.shape), str(env.action_space.n)) == (shape, actions)


def test_the_channels_under_every_option():
    for rules in every_option("mini") + house_rules("mini"):
        holds = {
            "always": True,
            "sonar": rules.sonar,
            "limited sonar": rules.sonar and rules.sonar is not True,
            "reposition": rules.reposition,
            "volley": rules.volley,
            "cell reports": rules.sunk_report == "cells",
            "no touching": not rules.touching,
            "long turns": rules.extra_shot or rules.volley > 32,
            "placement": rules.placement,
            "flag reports": rules.sunk_report == "flag",
        }
        documented = []
        for name, conditions, _ in table("environments.md", "channel"):
            if all(holds[condition] for condition in conditions.split(", ")):
                count = min(rules.sonar, 32) if "pings" in name else len(rules.fleet)
                if "shots" in name and rules.volley is not True:
                    count = min(rules.volley, 32)
                numbered = [f"{name[:-1]}{index}" for index in range(count)]
                documented += numbered if name.endswith("_i") else [name]
        assert tuple(documented) == channel_names(rules)


def test_the_actions():
    rows = [row for row in table("environments.md", "actions") if row[1]]
    for actions, plane, words in rows:
        first, last = map(int, actions.split(" to "))
        assert first == 100 * int(plane)
        for action, cell in ((first, (0, 0)), (last, (9, 9))):
            if match := re.fullmatch(r"reposition ship (\d), (H|V)", words):
                move = Reposition(int(match[1]), (*cell, match[2]))
            else:
                move = {"fire": Fire, "ping": Ping}[words](cell)
            assert decode_action(Rules(), action) == move
    assert last == Rules().action_count - 1


def test_the_names_of_agents():
    documented = [name for names, _ in table("agents.md", "name") for name in names.split(", ")]
    assert documented == list(AGENT_NAMES)


def test_the_settings_of_salvo_ai():
    targets = {style.ANY_NEIGHBOUR: "any", style.LIKELIEST_NEIGHBOUR: "the likeliest"}
    dodges = {
        style.NEVER: "never",
        style.AT_FIRST_HIT: "at the first hit",
        style.BEFORE_SINKING: "just before a sinking",
    }
    assert table("agents.md", "level") == [
        [name, f"{s.mistakes}%", targets[s.targeting], f"{s.ping_below}%", dodges[s.dodge]]
        for name, s in style.LEVELS.items()
    ]


def test_every_exported_name_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    words = set(re.findall(r"\w+", manual))
    for package in ("salvo_gym", "agents", "training"):
        for module in (ROOT / package).rglob("*.py"):
            exported = re.search(r"^__all__ = (\[[^]]*])", module.read_text("utf-8"), re.MULTILINE)
            if exported:
                assert set(ast.literal_eval(exported[1])) <= words, module


def test_the_citation_names_this_version():
    assert f"\nversion: {salvo_gym.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_every_link_leads_to_a_file_and_a_heading():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("checkpoints/*/README.md")]
    for page in pages:
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page} links to {path}#{anchor}"
