"""`{% remember a b %}…{% endremember %}` renders its content once for each set of those values.

They must be hashable, and be all that the content depends on. Unlike Django's `cache` tag it needs
no hashing of text, no pickling and no expiry, so it pays for a part as small as one button.
"""

from django import template
from django.template.base import FilterExpression, NodeList, Parser, Token

register = template.Library()

MOST_KEPT = 400


class Remembered(template.Node):
    def __init__(self, nodelist: NodeList, values: list[FilterExpression]) -> None:
        self.nodelist, self._values = nodelist, values
        self._kept: dict[tuple[object, ...], str] = {}

    def render(self, context: template.Context) -> str:
        key = tuple(value.resolve(context) for value in self._values)
        if (text := self._kept.get(key)) is None:
            if len(self._kept) >= MOST_KEPT:
                self._kept.clear()
            text = self._kept[key] = self.nodelist.render(context)
        return text


@register.tag
def remember(parser: Parser, token: Token) -> Remembered:
    values = [parser.compile_filter(each) for each in token.split_contents()[1:]]
    nodelist = parser.parse(["endremember"])
    parser.delete_first_token()
    return Remembered(nodelist, values)
