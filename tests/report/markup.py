"""Reading pages and charts back."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np

AWKWARD = "=<b>泵 & \"x\" '{{ 1 }}' ](y)"
"""A name that means something to HTML, Jinja, Markdown and a spreadsheet."""


class Page(HTMLParser):
    """The tags of a page, and the text that its reader sees."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.ids, self._texts = [], [], [], []
        self.feed(re.sub("<style>.*?</style>", "", html, flags=re.DOTALL))
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]
        self.ids += [value for name, value in attrs if name == "id"]

    def handle_data(self, data):
        self._texts.append(data)


def texts(drawing):
    """Parsed as XML, which is how a browser takes an image."""
    root = ElementTree.fromstring(drawing.markup(alone=True))
    return [element.text or "" for element in root.iterfind(".//{*}text")]


def lines(drawing):
    """The points of each line, in pixels."""
    paths = re.findall(r'd="m([-\d ]+)z?"', drawing.markup())
    return [np.array(re.findall(r"-?\d+", path), int).reshape(-1, 2).cumsum(axis=0) / 2 for path in paths]
