"""Reading pages and charts back."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

AWKWARD = "=<b>泵 & \"x\" '{{ 1 }}' ](y)"
"""A name that means something to HTML, Jinja, Markdown and a spreadsheet."""


class Page(HTMLParser):
    """The tags of a page, and the text that its reader sees."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.ids, self.charts, self._texts = [], [], [], [], []
        self.feed(re.sub("<style>.*?</style>", "", html, flags=re.DOTALL))
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]
        self.ids += [value for name, value in attrs if name == "id"]
        self.charts += [value for name, value in attrs if name == "data-url"]

    def handle_data(self, data):
        self._texts.append(data)


def texts(chart):
    """Parsed as XML, which is how a browser takes an image."""
    return [element.text or "" for element in ElementTree.fromstring(chart.svg()).iterfind(".//{*}text")]


def data(chart, mark):
    """The rows of each layer with that mark, of a chart or of its specification."""
    layers = chart["layer"] if isinstance(chart, dict) else chart.layers
    kinds = [each["mark"] if isinstance(each["mark"], str) else each["mark"]["type"] for each in layers]
    return [each["data"]["values"] for each, kind in zip(layers, kinds, strict=True) if kind == mark]
