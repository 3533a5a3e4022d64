"""The tags that filters write into a header. A model that saw them would only copy the filter."""

import re

_VERDICT = (
    r"(?:(?:possibl[ey]|probabl[ey]|potential|suspect(?:ed)?|likely|maybe|definite|high|low|not?|non)[ _-]?)?"
    r"(?:spam|ham|junk|bulk|phish(?:ing)?|virus|unsure|suspicious|clean)(?:[ _-](?:e-?mail|mail|low|med|high))?"
)
_SCORE = r"(?: ?[(\[:=]? ?(?:score[ :=]{0,2})?[-+]?\d[\d./%]{0,12}[)\]]?)?"

# Operators choose their own wording, so whatever is bracketed or fenced counts as a tag.
_TAG = re.compile(
    rf"""
    (?: \[+[^\[\]]{{0,80}}\]+ | \{{+[^{{}}]{{0,80}}\}}+
      | (?P<fence>(?P<mark>[*+\#=~!_%-])(?P=mark){{1,9}}+) (?:(?!(?P=mark)).){{1,60}}+ (?P=fence)
      | (?P<sign>[*+\#]) (?i:\ ?{_VERDICT.replace(" ", "[ ]").replace("[[ ]_-]", "[ _-]")}) [^*+\#]{{0,20}} (?P=sign)
    ):?
    """,
    re.VERBOSE,
)
_WORDED = re.compile(
    rf"[(<] ?{_VERDICT}\b[^()<>@]{{0,30}}[)>]:?|^(?:{_VERDICT}{_SCORE}(?:\?:?|:|!| -+(?= |$))|(?-i:SPAM|JUNK)\b)", re.I
)
_MAX_TAGS = 8


def untagged(value: str) -> str:
    """A decoded header without its tags.

    >>> untagged("*** SPAM *** Re: [Possible spam 7.2] lunch")
    'Re: lunch'
    """
    value = " ".join(value.split())
    for _ in range(_MAX_TAGS):
        bare = _TAG.sub(" ", _WORDED.sub(" ", value))
        if bare == value:
            break
        value = " ".join(bare.split())
    return value
