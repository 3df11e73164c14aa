"""A column of labels can be given an order. Where it seems to need one, a message offers it."""

import re

import polars as pl

from dodo.errors import InputError
from dodo.notation.names import json_text, quote
from dodo.option_names import option
from dodo.reading.appearance import looks_like_marker, natural_key
from dodo.reading.options import NATURAL, LabelOrder, column_option, written_order
from dodo.reading.raw_table import log
from dodo.reading.types.parser import ParsedColumn
from dodo.tables.doubts import About, Doubt

# Each scale lists its steps in order, and each step its spellings.
_SCALES = [
    {spelling: place for place, step in enumerate(scale.split()) for spelling in step.split("/")}
    for scale in (
        "january/jan february/feb march/mar april/apr may june/jun july/jul august/aug september/sep/sept "
        "october/oct november/nov december/dec",
        "monday/mon tuesday/tue/tues wednesday/wed thursday/thu/thur/thurs friday/fri saturday/sat sunday/sun",
        "first second third fourth fifth sixth seventh eighth ninth tenth",
        "low medium/med/mid/moderate high critical",
        "small medium large",
        "xxs xs s m l xl xxl",
    )
]
_FEWEST_STEPS = 3
_NUMBERED = re.compile("[0-9]+(?:st|nd|rd|th)?", re.IGNORECASE)
_ORDINAL = re.compile(r"[0-9]+(?:st|nd|rd|th)\b.*", re.IGNORECASE)
_WORDED = re.compile(r"[^\W\d_]{2}|^v[0-9]+[.]", re.IGNORECASE)
_SAMPLE = 200  # values
_LONGEST_LABEL = 60  # bytes


def ordered_labels(name: str, labels: pl.Series, order: LabelOrder) -> ParsedColumn:
    """Return keys that sort the labels in this order, and refuse a label that it does not list."""
    if order == NATURAL:
        listed = sorted(labels.drop_nulls().unique(), key=natural_key)
        # The count tells apart two slices of a column whose keys number different labels.
        description = f"{len(listed):,} {'label' if len(listed) == 1 else 'labels'} in natural order"
    else:
        listed, description, labels = list(order), "in the order given", labels.str.strip_chars()
    categories = pl.Enum(listed)
    keys = labels.cast(categories, strict=False).to_physical()
    if keys.null_count() > labels.null_count():
        missing = labels.filter(keys.is_null()).drop_nulls().unique(maintain_order=True)
        shown = ", ".join(json_text(label[:40]) for label in missing[:5]) + (
            ", ..." if len(missing) > 5 else ""
        )
        remedy = f", or add {option('null', missing[0])}" if looks_like_marker(missing[0]) else ""
        raise InputError(
            f"the column {quote(name)} has {shown}, which its order does not list; "
            f"list every label with {option('order')}{remedy}"
        )
    return ParsedColumn("category", description, keys, source_type=categories)


def _may_have_order(label: str) -> bool:
    """Say whether a label could be one of an ordered series. This quick test rules out most columns."""
    word = label[: _LONGEST_LABEL + 1].strip().lower().removesuffix(".")
    is_numbered = _NUMBERED.search(word) and _WORDED.search(word)
    is_known = is_numbered or any(word in scale for scale in _SCALES) or looks_like_marker(word)
    return len(label) <= _LONGEST_LABEL and bool(is_known)


def order_doubts(name: str, values: pl.Series) -> list[Doubt]:
    """Return a doubt if the distinct values of a text column, which ascend, seem to have another order."""
    if not _may_have_order(values[len(values) // 2] or ""):
        return []
    sample = values.gather_every(len(values) // _SAMPLE + 1).drop_nulls()
    if (sample.str.len_bytes() > _LONGEST_LABEL).any():
        return []
    labels = [label.strip() for label in sample if not looks_like_marker(label)]
    words = [label.lower().removesuffix(".") for label in labels]
    order: LabelOrder
    may_be_names = False
    if scale := next((scale for scale in _SCALES if all(word in scale for word in words)), None):
        places = dict(zip(labels, map(scale.__getitem__, words), strict=True))
        meant = order = tuple(sorted(places, key=places.__getitem__))
        if len(order) < _FEWEST_STEPS and min(map(len, words), default=0) < _FEWEST_STEPS:
            return []  # S and M may stand for anything
    elif labels and all(map(_ORDINAL.fullmatch, labels)):
        meant, order = tuple(sorted(labels, key=natural_key)), NATURAL
    elif len({_NUMBERED.sub("0", label) for label in labels}) == 1 and _WORDED.search(labels[0]):
        meant, order, may_be_names = tuple(sorted(labels, key=natural_key)), NATURAL, True  # such as `Week 9`
    else:
        return []
    for label, other in zip(dict.fromkeys(labels), dict.fromkeys(meant), strict=True):
        if label != other:
            message = (
                f"the column {quote(name)} is sorted as text, with {json_text(label)} before "
                f"{json_text(other)}; {column_option('order', name, written_order(order))} changes that"
            )
            if not may_be_names:
                confirm = column_option("type", name, "text")
                return [Doubt(About.ORDER, f"{message}, and {confirm} confirms it", name)]
            log.info(message)
            break
    return []
