"""An agent's checklist as it applies to live traffic, where there is no case."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from operator_evals.criteria.reading import asks_for_links, read_criterion
from operator_evals.criteria.text_checks import ReplyCheck
from operator_evals.domain.cases import Case, Check, Criterion
from operator_evals.domain.errors import OperatorError, Problem, UnreadableText, suggestion
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.placeholders import name_of, names_in
from operator_evals.domain.text import fingerprint
from operator_evals.domain.verdicts import Answer, Finding
from operator_evals.domain.workbook import Grid, Snapshot
from operator_evals.golden.checklist import Checklist, Line, read_checklist
from operator_evals.golden.columns import SPELLINGS, Layout, find_layout
from operator_evals.golden.source import Source
from operator_evals.golden.spare_tabs import plain_checklist
from operator_evals.golden.spelling import Spelling
from operator_evals.golden.tables import find_tab, is_ours
from operator_evals.golden.tabs import CHECKLIST_TAB, choose_tabs
from operator_evals.privacy.details import PLACEHOLDER
from operator_evals.privacy.patterns import Masker
from operator_evals.sheets.opening import DELIMITED
from operator_evals.workflows.production.masked_checks import on_masked_text
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.preparing import claimed_tabs, judge_instructions

_ON_MASKS = (
    "\n\nThis is live traffic. Personal details and secrets were replaced by placeholders in "
    "square brackets after the agent had answered. Read each as a real value of its kind, which "
    "was said in full. The same placeholder is the same value."
)
_ABOUT_THE_ROW = {*SPELLINGS, "source", "owner", "notes", "date_added", "why_added"}


@dataclass(frozen=True, slots=True)
class _Inapplicable:
    reason: str

    def decide(self, evidence: Evidence) -> Finding:
        return Finding(Answer.NOT_APPLICABLE, self.reason)


_NEEDS_A_CASE = _Inapplicable("It needs a case's own values, and live traffic has none.")
_LINKS_LEFT_ALONE = _Inapplicable("A customer's links are not opened: some work only once.")


class Rules:
    """`version` changes with the checklist and the judge's instructions."""

    def __init__(
        self, checklist: Checklist, columns: Mapping[str, str], instructions: str, masker: Masker
    ) -> None:
        self.instructions = instructions + _ON_MASKS
        self._columns = {**columns, "input": "Input"}
        self._masker = masker
        self._lines = checklist.lines
        mark = checklist.pass_mark
        self._allowed_misses = mark.total - mark.needed if mark else 0
        problems = [problem for problem in checklist.problems if problem.is_error]
        self._criteria = []
        for line in self._lines:
            try:
                self._criteria.append(self._read(line, ""))
            except UnreadableText as error:
                problems.append(Problem(line.place, str(error)))
        if problems:
            raise OperatorError("\n".join(map(str, problems)))
        self._with_input = [
            at
            for at, line in enumerate(self._lines)
            if "input" in names_in(f"{line.text} {line.applies_when and line.applies_when.text}")
        ]
        said = (
            str((c.text, c.required, c.applies_when and c.applies_when.text, not c.check))
            for c in self._criteria
        )
        self.version = fingerprint(*said, str(self._allowed_misses), instructions)

    @property
    def is_empty(self) -> bool:
        return not self._lines

    def case_for(self, trace: str, evidence: Evidence) -> Case:
        request, criteria = "".join(evidence.requests[:1]), list(self._criteria)
        for at in self._with_input if request else ():
            try:
                criteria[at] = self._read(self._lines[at], request)
            except UnreadableText:
                continue  # This request does not fit the sentence, so the line stays N/A.
        return Case(trace, request, criteria=tuple(criteria), allowed_misses=self._allowed_misses)

    def _read(self, line: Line, request: str) -> Criterion:
        criterion = self._sentence(line, request)
        if not line.applies_when or isinstance(criterion.check, _Inapplicable):
            return criterion
        condition = self._sentence(line.applies_when, request)
        if isinstance(condition.check, _Inapplicable):
            return replace(criterion, check=condition.check)
        return replace(criterion, applies_when=condition)

    def _sentence(self, line: Line, request: str) -> Criterion:
        left_out = Criterion(line.text, line.text, _NEEDS_A_CASE, line.required)
        if any(name != "input" or not request for name in names_in(line.text)):
            return left_out
        values = {**self._columns, "input": request}
        read = read_criterion(line.text, values, self._columns, required=line.required)
        if asks_for_links(read):
            return replace(left_out, check=_LINKS_LEFT_ALONE)
        if not read.check and read.facts.keys() - {"Input"}:
            return left_out
        check = read.check
        if isinstance(check, ReplyCheck):
            check = on_masked_text(check, self._masker)
        elif check:
            check = self._masked_check(line.text, request)
        return replace(read, question=self._masker.text(read.question), check=check, facts={})

    def _masked_check(self, text: str, request: str) -> Check | None:
        """Masked like the trace, so that `Calls mail with to = help@shop.example` is met."""
        values = {"input": request}

        def as_variable(found: re.Match[str]) -> str:
            values[name := f"detail_{len(values)}"] = found[0]
            return f"{{{{{name}}}}}"

        sentence = PLACEHOLDER.sub(as_variable, self._masker.text(text))
        return read_criterion(sentence, values, {}).check


def read_rules(target: Target, masker: Masker) -> Rules:
    """Only the checklist has to be in order: the cases may be faulty, or missing."""
    snapshot = target.book.snapshot()
    layout = cases_layout(target, snapshot)
    columns = {}
    for name, at in layout.names.items() if layout else ():
        assert layout
        is_bookkeeping = name in _ABOUT_THE_ROW or at in layout.table.columns.values()
        if not is_bookkeeping and name == name_of(layout.headers[at]):
            columns[name] = layout.headers[at]
    grid = _checklist_grid(target, snapshot)
    checklist = read_checklist(grid) if grid else Checklist()
    checklist.problems += _misspellings(checklist, Spelling(snapshot, own_state=True))
    return Rules(checklist, columns, judge_instructions(target), masker)


def _misspellings(checklist: Checklist, spelling: Spelling) -> list[Problem]:
    problems = []
    for line in checklist.lines:
        try:
            if not names_in(line.text):
                spelling.checked(read_criterion(line.text, {}, {}))
        except UnreadableText as error:
            problems.append(Problem(line.place, str(error)))
    return problems


def cases_layout(target: Target, snapshot: Snapshot) -> Layout | None:
    """The table of the agent's cases, if the workbook has one."""
    agent = target.settings
    source = Source(agent.tab, input=agent.input, is_log=target.keeps_a_log)
    tab, _, _ = choose_tabs(snapshot, source, {})
    if tab is None or find_tab([tab], *CHECKLIST_TAB, agent.checklist):
        return None
    return find_layout(snapshot.grid(tab), source)


def _checklist_grid(target: Target, snapshot: Snapshot) -> Grid | None:
    name = target.settings.checklist
    if name.lower().endswith(DELIMITED):
        from operator_evals.sheets.delimited import read_delimited

        return read_delimited(target.project.settings.path(name))
    theirs = [tab for tab in snapshot.tabs if not is_ours(tab)]
    tab = find_tab(theirs, *([name] if name else CHECKLIST_TAB))
    if not name and not tab:
        agent = target.settings
        source = Source(agent.tab, input=agent.input, claimed=claimed_tabs(target))
        _, tab, _ = choose_tabs(snapshot, source, {})
        # A workbook's only tab is taken for its cases, which production does without.
        if not tab and len(theirs) == 1 and not find_layout(snapshot.grid(theirs[0]), source):
            tab = plain_checklist(snapshot, theirs)
    if name and not tab:
        raise OperatorError(
            f'{snapshot.book}: the settings say checklist = "{name}", but there is no such tab.'
            + suggestion(name, theirs)
        )
    return snapshot.grid(tab) if tab else None
