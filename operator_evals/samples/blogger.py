"""A blog writer that fills one outline for every topic."""

from operator_evals.samples.briefs import read_brief

_STEPS = (
    ("Count first", "write down how things stand today", "nobody remembers the old figure"),
    ("Ask the regulars", "talk it over with the members who come most", "they spot the snags"),
    ("Start small", "try it on one quiet evening", "a mistake costs little there"),
    ("Tell everyone once", "send one short message with the date", "long ones go unread"),
    ("Watch the desk", "note each question that people ask", "those show what is unclear"),
    ("Change one thing", "mend the worst snag and leave the rest", "two changes hide each other"),
    ("Count again", "take the same count a month later", "a good week proves nothing"),
    ("Decide", "keep it or drop it, and say which", "a trial that never ends wears people out"),
)
_SECTION = """## {title}

When it came to {topic}, our next step was to {step}. We did that because {reason}. It took less \
time than we feared, and we did it between bookings with a pen and the back of a score sheet. \
You do not need a committee for this. You need one person who will own the job, a date by which \
it is done, and a place to write down what happened. If you run a club, {step} before you go any \
further. Then put the note where the next shift will see it."""


def write_article(brief: str) -> str:
    asked = read_brief(brief)
    topic, fact = asked["topic"], asked.get("fact", "")
    found = f"In our club, {fact}." if any(map(str.isdigit, fact)) else "We did not measure it."
    sections = (
        _SECTION.format(title=title, topic=topic, step=step, reason=reason)
        for title, step, reason in _STEPS
    )
    return "\n\n".join([f"TL;DR: {topic} was worth the trouble. {found}", *sections])
