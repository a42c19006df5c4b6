"""Template filters and tags: `{% load dashboard %}`."""

import time

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from headway.core.money import dollars
from headway.core.text import counted, printable, shorten
from headway.report import markup

register = template.Library()
register.filter(dollars)
register.filter(counted)


@register.filter
def line(text: str, length: int = 300) -> str:
    """An agent's text on one line, with control and direction codes spelled out."""
    return shorten(printable(text), length)


@register.filter
def ago(moment: float) -> SafeString:
    minutes = int(time.time() - moment) // 60
    if minutes < 1:
        said = "just now"
    elif minutes < 48 * 60:
        said = f"{minutes} min ago" if minutes < 60 else f"{minutes // 60} h ago"
    else:
        said = markup.utc_text(moment, "%b %d" if minutes < 300 * 24 * 60 else "%b %d, %Y")
    exact = markup.utc_text(moment, "%Y-%m-%d %H:%M")
    return format_html('<time datetime="{}Z" title="{} UTC">{}</time>', exact, exact, said)


@register.simple_tag
def badge(tone: str, label: str) -> SafeString:
    return mark_safe(markup.badge(tone, label))


@register.filter
def grouped(number: int) -> str:
    return f"{number:,}"
