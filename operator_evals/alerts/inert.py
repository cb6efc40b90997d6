"""Makes an agent's or a sheet's words harmless in any chat or mail program."""

import re
import unicodedata

# Each service has its own escapes, and some have none. A look-alike means nothing to any of them.
_LOOK_ALIKES = str.maketrans("<>@*`~|[]\\", "‹›＠∗ˋ∼∣［］∖")
_ONLY_IN_PLACE = (
    (re.compile(r"(?<![^\W_])_|_(?![^\W_])"), "＿"),
    (re.compile(r"&(?=#?\w+;)"), "＆"),
    (re.compile(r"#(?=\S)|^#", re.MULTILINE), "＃"),
    (re.compile(r":(?=//)|(?<=mailto):|(?<=\btel):", re.IGNORECASE), "∶"),
    (re.compile(r"(?<!\w)/(?=\w)"), "∕"),
    # Chat programs make a link of a bare example.com, or of 10.0.0.1.
    (re.compile(r"(?<=\w)[.。](?=[^\W\d_]{2})|(?<=\d)\.(?=\d+\.\d+\.\d)"), "․"),
)


def inert(text: str) -> str:
    """Reads the same, but mentions nobody and holds no markup, link or hidden character."""
    text = "".join(c for c in text if c == "\n" or unicodedata.category(c)[0] != "C")
    for pattern, look_alike in _ONLY_IN_PLACE:
        text = pattern.sub(look_alike, text)
    return text.translate(_LOOK_ALIKES)
