"""The sample writers' input: a `Label: text` on each line."""


def read_brief(brief: str) -> dict[str, str]:
    pairs = (line.partition(":") for line in brief.splitlines())
    return {label.strip().lower(): text.strip() for label, _, text in pairs}
