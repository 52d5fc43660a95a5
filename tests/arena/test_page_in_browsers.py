"""The web pages as people use them, in Chromium and in Firefox."""

import re
import shutil
from contextlib import ExitStack
from functools import cache

import pytest

from salvo_gym import Rules
from salvo_gym.arena import evaluate, read_records, run_tournament
from salvo_gym.arena.page import replay_page
from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.fleets import ship_cells
from tests.arena.browser import chromium, firefox, resize
from tests.arena.players import Crasher, named
from tests.arena.test_page import plain

pytestmark = pytest.mark.slow

HOSTILE = "</script><b id=injected>=1+1"
LONG = "cs101_hw3_battleship_submission_"
ARABIC = "\u0644\u064a\u0644\u0649 \u062d\u0633\u0646"
AGENTS = {
    ARABIC: named(Crasher),
    HOSTILE: "hard",
    f"{LONG}alice": "medium",
    f"{LONG}bob": "easy",
    f"{LONG}carol": "hunt-target",
    f"{LONG}dan": "random",
    f"{LONG}erin": "random",
}
FORFEITED_MATCH = 1  # The Arabic name's, against the hostile one.
PLAYED_MATCH = 7  # The hostile name's, against Alice.
LAPTOP = (1280, 680)
UPRIGHT = (390, 660)
SIDEWAYS = (844, 340)

# Each board's marks and ships, by their top left cells.
READ_BOARDS = """
const at = (node) => ["y", "x"].map((name) => Math.floor(node.getAttribute(name) / 12));
return [...document.querySelectorAll("#boards svg")].map((board) => [
  [...board.querySelectorAll("use")].map((use) => [...at(use), use.getAttribute("href")]),
  [...board.querySelectorAll(".ship, .wreck")].map(at),
]);
"""
# Whether an element is wholly in the window, with nothing over its left and right ends.
IS_IN_VIEW = """
const node = arguments[0];
const { left, right, top, bottom } = node.getBoundingClientRect();
const isOnTop = (x) => node.contains(document.elementFromPoint(x, (top + bottom) / 2));
const fits = left >= 0 && top >= -1 && right <= innerWidth && bottom <= innerHeight + 1;
return fits && isOnTop(left + 2) && isOnTop(right - 2);
"""
# An element's digits and hyphens, from left to right on the screen.
READ_SCORE = """
const node = [...arguments[0].childNodes].find((each) => /\\d-\\d/.test(each.data));
const start = node.data.search(/\\d-\\d/);
const range = document.createRange();
const left = (index) => {
  range.setStart(node, index);
  range.setEnd(node, index + 1);
  return range.getBoundingClientRect().left;
};
const indices = [start, start + 1, start + 2].sort((one, other) => left(one) - left(other));
return indices.map((index) => node.data[index]).join("");
"""


# Browsers differ most in their history and focus. The other tests use Chromium alone, to save time.
in_both_browsers = pytest.mark.parametrize("browser", [chromium, firefox], indirect=True)


@pytest.fixture(scope="module")
def started():
    """Starts each kind of browser once, and gives it with the list of its scripts' errors."""
    with ExitStack() as stack:

        @cache
        def start(kind):
            browser = stack.enter_context(kind())
            errors = []
            browser.script.add_javascript_error_handler(errors.append)
            return browser, errors

        yield start


@pytest.fixture
def browser(request, started):
    browser, errors = started(getattr(request, "param", chromium))
    errors.clear()
    browser.get("about:blank")
    resize(browser, *LAPTOP)
    yield browser
    assert errors == []


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cup")
    run_tournament(AGENTS, folder, rules="mini", games=5, seed=0)
    return folder


@pytest.fixture(scope="module")
def later_cup(cup, tmp_path_factory):
    folder = shutil.copytree(cup, tmp_path_factory.mktemp("later") / "cup")
    run_tournament(AGENTS | {"late": "easy"}, folder, rules="mini", games=5, seed=0)
    return folder


def page_of(folder):
    return (folder / "index.html").as_uri()


def write_replay(folder, **options):
    """The address of a page with the second of two games, and that game's record."""
    evaluate("hard", games=2, record=folder / "games.jsonl", **options)
    (folder / "game.html").write_text(replay_page(folder / "games.jsonl", 2), "utf-8")
    return (folder / "game.html").as_uri(), list(read_records(folder / "games.jsonl"))[1]


def find(browser, selector):
    return browser.find_element("css selector", selector)


def find_all(browser, selector):
    return browser.find_elements("css selector", selector)


def text_of(browser, selector):
    return plain(find(browser, selector).text)


def wait_until(browser, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    WebDriverWait(browser, 30, poll_frequency=0.05).until(lambda _: condition())


def wait_for_address(browser, address):
    wait_until(browser, lambda: browser.current_url == address)


def wait_for_move(browser, move):
    wait_until(browser, lambda: text_of(browser, "#counter").startswith(f"Move {move} of"))


def wait_for_viewer_to_close(browser, address):
    wait_for_address(browser, address)
    wait_until(browser, lambda: not find(browser, "dialog").is_displayed())


def press(browser, *names):
    from selenium.webdriver import ActionChains, Keys

    ActionChains(browser).send_keys(*(getattr(Keys, name) for name in names)).perform()


def is_in_view(browser, element):
    return browser.execute_script(IS_IN_VIEW, element)


def assert_shows(browser, record, moves):
    """The ships and the shots that the record's own fleets and events give."""
    fleets = [list(fleet) for fleet in record.fleets]
    events = record.events[:moves]
    for event in events:
        if event["move"] == "reposition":
            fleets[event["player"]][event["ship"]] = event["to"]
    boards = browser.execute_script(READ_BOARDS)
    for owner, (marks, ships) in zip((1,) if record.solo else (0, 1), boards, strict=True):
        shots = [e for e in events if e["player"] != owner and e["move"] == "fire"]
        for kind, names in (("miss", {"#miss"}), ("hit sunk", {"#hit", "#sunk", "#stale-hit"})):
            shown = [[row, col] for row, col, name in marks if name in names]
            assert shown == sorted(shot["cell"] for shot in shots if shot["result"] in kind)
        sunk = [cell for shot in shots for cell in shot.get("cells", [])]
        assert [[row, col] for row, col, name in marks if name == "#sunk"] == sorted(sunk)
        assert ships == [list(ship_cells(ship, 1)[0]) for ship in fleets[owner]]
    assert find(browser, "#counter").text == f"Move {moves} of {len(record.events)}"


def test_a_match_opens_and_steps_through_its_record(browser, cup):
    record = next(read_records(cup / f"games/{PLAYED_MATCH:04}.jsonl"))
    browser.get(page_of(cup))
    assert HOSTILE in text_of(browser, "#leaderboard")
    link = find(browser, f'[href="#match-{PLAYED_MATCH}"]')
    browser.execute_script("arguments[0].focus()", link)
    press(browser, "ENTER")
    wait_for_move(browser, 0)
    for moves in range(len(record.events)):
        assert_shows(browser, record, moves)
        press(browser, "RIGHT")
    assert_shows(browser, record, len(record.events))
    assert f"{record.players[record.winner]} wins in" in text_of(browser, "#news")
    press(browser, "RIGHT", "LEFT")
    assert_shows(browser, record, len(record.events) - 1)

    find(browser, "#slider").click()
    middle = int(find(browser, "#slider").get_property("value"))
    assert abs(middle - len(record.events) / 2) <= 1
    assert_shows(browser, record, middle)
    assert browser.current_url.endswith(f"/move-{middle}")

    press(browser, "ESCAPE")
    wait_for_viewer_to_close(browser, page_of(cup))
    assert browser.switch_to.active_element == link
    assert not find_all(browser, "#injected")


@in_both_browsers
def test_the_address_names_the_move_through_reload_back_and_forward(browser, cup):
    record = list(read_records(cup / f"games/{PLAYED_MATCH:04}.jsonl"))[1]
    match = f"{page_of(cup)}#match-{PLAYED_MATCH}"
    browser.get(page_of(cup))
    find(browser, f'[href="#match-{PLAYED_MATCH}"]').click()
    wait_for_address(browser, f"{match}/game-1/move-0")
    find(browser, '[data-game="2"]').click()
    wait_for_address(browser, f"{match}/game-2/move-0")
    press(browser, *["RIGHT"] * 12)
    assert browser.current_url == f"{match}/game-2/move-12"

    browser.refresh()
    wait_for_move(browser, 12)
    assert_shows(browser, record, 12)
    browser.back()
    wait_for_viewer_to_close(browser, page_of(cup))
    browser.forward()
    wait_for_move(browser, 12)
    assert_shows(browser, record, 12)

    find(browser, "#close").click()
    wait_for_viewer_to_close(browser, page_of(cup))
    browser.back()
    wait_for_address(browser, "about:blank")


@in_both_browsers
def test_a_link_from_elsewhere_opens_the_move_and_closes_onto_the_page(browser, cup):
    browser.get(f"{page_of(cup)}#match-{PLAYED_MATCH}/game-1/move-7")
    wait_for_move(browser, 7)
    press(browser, "ESCAPE")
    wait_for_viewer_to_close(browser, page_of(cup))

    browser.get(f"{page_of(cup)}#match-{PLAYED_MATCH}/game-99/move-7")
    wait_for_move(browser, 0)
    assert "Game 99 isn't on this page" in text_of(browser, "#shown")
    assert f"salvo replay games/{PLAYED_MATCH:04}.jsonl --game 99" in text_of(browser, "#others")

    browser.get(f"{page_of(cup)}#constructor/game-1")
    wait_until(browser, lambda: not find(browser, "dialog").is_displayed())


@in_both_browsers
def test_a_link_to_a_card_outlasts_a_late_entrant(browser, cup, later_cup):
    browser.get(page_of(cup))
    find(browser, "#leaderboard tbody tr:last-child a").click()
    assert text_of(browser, ":target h3") == f"7. {ARABIC}"
    assert is_in_view(browser, find(browser, ":target h3"))
    saved = browser.current_url
    browser.get("about:blank")
    browser.get(saved.replace(page_of(cup), page_of(later_cup)))
    assert text_of(browser, ":target h3") == f"8. {ARABIC}"


def test_feedback_opens_a_forfeit_whose_score_reads_left_to_right(browser, cup):
    browser.get(page_of(cup))
    find(browser, '[aria-label^="See the first forfeit"]').click()
    wait_until(browser, lambda: f"{ARABIC} forfeits. RuntimeError" in text_of(browser, "#news"))
    assert f"#match-{FORFEITED_MATCH}/game-1/" in browser.current_url
    assert browser.execute_script(READ_SCORE, find(browser, "#heading")) == "0-5"
    assert text_of(browser, "#shown") == "3 of 5 shown."
    buttons = [plain(button.text).split("\n") for button in find_all(browser, "#games button")]
    assert buttons == [[f"Game {number}", f"{ARABIC} forfeited"] for number in (1, 2, 3)]


@in_both_browsers
def test_space_plays_the_game_that_was_just_chosen(browser, cup):
    browser.get(f"{page_of(cup)}#match-{PLAYED_MATCH}")
    wait_for_move(browser, 0)
    find(browser, '[data-game="2"]').click()
    wait_until(browser, lambda: browser.current_url.endswith("game-2/move-0"))
    press(browser, "SPACE")
    assert text_of(browser, "#play") == "Pause"
    wait_until(browser, lambda: re.search("game-2/move-[1-9]", browser.current_url))
    press(browser, "SPACE")
    assert text_of(browser, "#play") == "Play"


@pytest.mark.parametrize("size", [LAPTOP, UPRIGHT])
def test_names_are_whole_and_only_the_cross_table_scrolls_sideways(browser, cup, size):
    resize(browser, *size)
    browser.get(page_of(cup))
    overflowing = browser.execute_script("""
        const nodes = [document.documentElement, ...document.querySelectorAll("#page *")];
        const overflows = (node) => node.clientWidth && node.scrollWidth > node.clientWidth + 1;
        return nodes.filter(overflows).map((node) => node.classList[0] ?? node.tagName);
    """)
    assert overflowing == (["scrolls"] if size == UPRIGHT else [])
    assert find(browser, "#scroll-hint").is_displayed() == (size == UPRIGHT)
    assert {name.text for name in find_all(browser, "#leaderboard bdi")} == set(AGENTS)


@in_both_browsers
def test_the_focus_stays_in_view_in_the_cross_table_on_a_phone(browser, cup):
    resize(browser, *UPRIGHT)
    browser.get(page_of(cup))
    links = find_all(browser, "#cross-table td a")
    browser.execute_script("arguments[0].focus()", links[0])
    for link in links[1:14]:  # Two rows, and back to the left of the third.
        press(browser, "TAB")
        assert browser.switch_to.active_element == link
        assert is_in_view(browser, link)


@pytest.mark.parametrize("solo", [False, True])
@in_both_browsers
def test_a_replay_page_keeps_its_move_in_the_address(browser, tmp_path, solo):
    rules = Rules.of("sea-battle", rows=9, cols=12, sonar=2)
    address, record = write_replay(tmp_path, solo=solo, rules=rules)
    browser.get(address)
    wait_for_move(browser, 0)
    press(browser, "END")
    assert_shows(browser, record, len(record.events))
    assert browser.current_url == f"{address}#game-2/move-{len(record.events)}"
    press(browser, "LEFT")
    browser.refresh()
    wait_for_move(browser, len(record.events) - 1)
    assert_shows(browser, record, len(record.events) - 1)
    browser.back()
    wait_for_address(browser, "about:blank")


@pytest.mark.parametrize("side", [10, 26])
def test_the_latest_ping_and_readable_labels_are_in_view_on_any_screen(browser, tmp_path, side):
    address, record = write_replay(tmp_path, rules=Rules(rows=side, cols=side))
    pings = {  # Each player's last.
        event["player"]: (move, event["cell"])
        for move, event in enumerate(record.events, 1)
        if event["move"] == "sonar"
    }
    assert len(pings) == 2
    for size in (LAPTOP, UPRIGHT, SIDEWAYS):
        resize(browser, *size)
        for move, cell in pings.values():
            browser.get(f"{address}#game-2/move-{move}")
            wait_for_move(browser, move)
            assert is_in_view(browser, find(browser, "#boards svg:has(circle.this-move)"))
            assert is_in_view(browser, find(browser, "#controls"))
            number, letter = find_all(browser, "#boards text.moved")
            assert letter.text + number.text == cell_name(cell)
            assert letter.rect["height"] >= 11


def test_a_phone_that_shows_one_large_board_can_show_the_other(browser, tmp_path):
    address, _ = write_replay(tmp_path, rules=Rules(rows=20, cols=20), opponent="easy")
    resize(browser, *UPRIGHT)
    browser.get(address)
    wait_for_move(browser, 0)
    find(browser, "#flip").click()
    titles = []
    for _ in range(2):
        titles += [plain(title.text) for title in find_all(browser, "#boards b") if title.text]
        press(browser, "ENTER")
    assert sorted(titles) == ["easy's fleet", "hard's fleet"]


def test_a_reposition_says_and_shows_from_where_to_where(browser, tmp_path):
    address, record = write_replay(tmp_path, rules="mini")
    move, event = next((i, e) for i, e in enumerate(record.events, 1) if e["move"] == "reposition")
    length = record.rules.fleet[event["ship"]]
    old = ship_cells(record.fleets[event["player"]][event["ship"]], length)
    new = ship_cells(event["to"], length)
    browser.get(f"{address}#game-2/move-{move}")
    wait_for_move(browser, move)
    cells = re.findall(r"\b[A-F]\d\b", text_of(browser, "#news"))
    assert cells == [cell_name(cell) for cell in (old[0], old[-1], new[0], new[-1])]
    for selector, cell in (("#boards .vacated", old[0]), ("#boards .this-move", new[0])):
        corner = [float(find(browser, selector).get_dom_attribute(name)) // 12 for name in "yx"]
        assert tuple(corner) == cell
    assert "A mark is stale if" in text_of(browser, "#legend")


def test_the_page_prints_in_dark_text(browser, cup):
    browser.get(page_of(cup))
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    colours = browser.execute_script("""
        const nodes = [...document.querySelectorAll("#page *")];
        return nodes.map((node) => getComputedStyle(node).color);
    """)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    for colour in set(colours):
        assert sum(map(int, re.findall(r"\d+", colour))) < 200, colour
