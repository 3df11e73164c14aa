"""A report is one HTML page that needs nothing else, or a piece of one for a notebook."""

from importlib.resources import files
from string import Template

from dodo.reports.html import markup

_LONGEST_TITLE = 200


def heading(title: str) -> str:
    return f"<h1>{markup.text(markup.shortened(title, length=_LONGEST_TITLE))}</h1>"


def whole_page(title: str, body: str, settings: str) -> str:
    """Put a report between the head of a page and its legend."""
    return Template(_asset("page.html")).substitute(
        title=markup.text(markup.shortened(title, length=_LONGEST_TITLE)),
        style=_style(),
        body=body,
        settings=settings,
        script=_asset("search.js"),
    )


def for_notebook(body: str) -> str:
    """Wrap a report so that it neither styles the notebook, nor has its dollar signs read as mathematics."""
    return f'<style>{_style()}</style><div class="dodo tex2jax_ignore mathjax_ignore">{body}</div>'


def _style() -> str:
    return f".dodo {{\n{_asset('page.css')}}}"


def _asset(name: str) -> str:
    return files("dodo.reports.html").joinpath(name).read_text("utf-8")
