"""Hypothesis strategies that damage a JSON document, and the ways in which people save text."""

import codecs
import copy
import json
from contextlib import contextmanager
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

SAMPLES = Path(__file__).parents[1] / "samples"

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)

SAVED_AS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "small letters": lambda text: text.replace('"H"', '"h"').replace('"V"', '"v"').encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}

junk = st.sampled_from(
    [None, True, -1, 0, 1, 2, 99, 2**64, 0.5, float("nan"), "", "H", "fire", [], [[]], [0, 0], {}]
)


@st.composite
def damaged(draw, document):
    """The document as bytes, with one value replaced or removed, or cut short or overwritten."""
    data = json.dumps(document).encode()
    if draw(st.integers(0, 3)) == 0:
        cut = draw(st.integers(1, len(data) - 1))
        noise = draw(st.binary(max_size=3))
        return data[:cut] + (noise + data[cut + 1 :] if noise else b"")
    holder = [copy.deepcopy(document)]
    parent, key = holder, 0
    for _ in range(draw(st.integers(1, 4))):
        if isinstance(parent[key], list | dict) and parent[key]:
            parent = parent[key]
            key = draw(
                st.sampled_from(list(parent if type(parent) is dict else range(len(parent))))
            )
    if parent is not holder and draw(st.booleans()):
        del parent[key]
    else:
        parent[key] = draw(junk)
    return json.dumps(holder[0]).encode()


@contextmanager
def refused_clearly(source):
    """The block may succeed, or be refused in one short line that names the file."""
    try:
        yield
    except ValueError as error:
        message = str(error)
    else:
        return
    assert str(source) in message
    assert "\n" not in message
    assert len(message) < 1000
