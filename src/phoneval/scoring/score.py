"""`score`, and the Score that it returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from phoneval.columns import Columns
from phoneval.errors import InputError, some, unknown_name, warn
from phoneval.phones.convention import Convention
from phoneval.phones.mismatch import check_alphabet
from phoneval.phones.reading import reader_for
from phoneval.phones.signature import Signature, short_hash
from phoneval.records import Provenance
from phoneval.scoring import audit, notebook, pattern
from phoneval.scoring.alignment import CorpusAlignment, Pair
from phoneval.scoring.costs import USER_UNIT, CostTable, user_costs
from phoneval.scoring.counts import Counts, percent
from phoneval.scoring.detection import Detection
from phoneval.scoring.explain import TextsUnder, both_ways, explain
from phoneval.scoring.inputs import (
    BLANK_REFERENCES,
    Paired,
    Texts,
    blank_positions,
    pair_up,
    without_blank_references,
)
from phoneval.scoring.lexicon import Lexicon, pronounce
from phoneval.scoring.summary import SummaryOptions, summarise
from phoneval.scoring.tally import Tally
from phoneval.scoring.words import word_error_rate


class Score(Tally):
    """Error rates in percent, with the counts, alignments and choices behind them."""

    def __init__(
        self,
        texts: Paired,
        convention: Convention,
        *,
        signature: Signature,
        columns: Columns,
        provenance: Provenance,
        texts_under: TextsUnder,
        costs: CostTable | None = None,
        blank_references: str | None = None,
    ) -> None:
        self.aligned = aligned = CorpusAlignment(
            texts.ids, texts.references, texts.hypotheses, reader_for(convention)
        )
        super().__init__(
            texts.ids,
            texts.references,
            aligned.count_matrix(),
            signature=signature,
            has_features=convention.has_features,
            columns=columns,
            provenance=provenance,
        )
        self.hypotheses = texts.hypotheses
        self.convention = convention
        self.warnings = [*texts.warnings, *audit.audit_warnings(aligned.sides, self.ids)]
        self.warnings += columns.warnings()
        self._transcribed: Counts | None = None
        if blank := blank_positions(texts):
            self._report_blank_references(blank, is_chosen=blank_references is not None)
        if not self.reference_phones:
            self.warnings.append("the references hold no phones, so no rate is defined")
        self.weighted_per: float | None = None
        if costs is not None:
            total = aligned.total_cost(user_costs(costs, aligned.index.labels, convention))
            self.weighted_per = percent(total, USER_UNIT * self.reference_phones)
        self.timing: dict[str, Any] | None = None
        self.detection: Detection | None = None
        self._texts = texts_under

    def _report_blank_references(self, blank: list[int], *, is_chosen: bool) -> None:
        transcribed = self.counts_of(np.delete(np.arange(self.utterances), blank))
        if self.per is None or transcribed.errors == self.errors:
            return
        self._transcribed = transcribed
        if not is_chosen:
            self.warnings.append(
                f"the reference is blank for {len(blank):,} of {self.utterances:,} utterances "
                f"({some(self.ids[position] for position in blank)}), so every phone written for "
                f"them is an insertion. PER is {self.per:.2f} with them and {transcribed.per:.2f} "
                "without. If they are not transcribed yet, give --blank-references skip."
            )

    def alternatives(self) -> list[dict[str, Any]]:
        """The counts under the other rule, for each choice that matters to these texts."""
        rows = both_ways(self._texts, self.aligned)
        if self._transcribed:
            rows.append({"change": "--blank-references skip", **self._transcribed.to_dict()})
        return rows

    def __repr__(self) -> str:
        return f"Score(per={self.per}, pfer={self.pfer}, signature={self.signature!r})"

    def _repr_html_(self) -> str:
        worst = pattern.worst_positions(self.aligned) or [0]
        alignments = {self.ids[position]: self.aligned.pairs(position) for position in worst}
        return notebook.score_html(self.totals, self.signature, self.provenance, alignments)

    def alignment(self, id: str = "1") -> list[Pair]:
        """One utterance's (reference, hypothesis) phones, with None for a gap."""
        if id not in self.positions:
            raise InputError(f"no utterance has the id {id!r}. There are: {some(self.ids)}")
        return self.aligned.pairs(self.positions[id])

    @cached_property
    def wer(self) -> float | None:
        """The error rate over whole words of phones, where both sides mark words."""
        return word_error_rate(self.aligned)

    @cached_property
    def audit(self) -> list[dict[str, Any]]:
        """Every symbol that was repaired, set aside, reported or lost."""
        return audit.audit_entries(self.aligned.sides, self.ids)

    @cached_property
    def confusions(self) -> Mapping[Pair, int]:
        return self.aligned.confusions

    def pattern(self) -> dict[str, Any]:
        """Where the errors are: by phone, feature, word position, stress and utterance."""
        return pattern.error_pattern(self.aligned, self.ids)

    def explain(self) -> list[dict[str, Any]]:
        """The score under each other option, and with each symbol that `prism` loses kept."""
        return explain(self._texts, self.convention)

    def to_dict(self, **options: Any) -> dict[str, Any]:
        """The JSON of `phoneval score`. `options` are those of SummaryOptions, such as `by`."""
        return dict(summarise(self, SummaryOptions(**options)))

    def rows(self, *, alignments: bool = True) -> Iterator[dict[str, Any]]:
        """A JSON-ready row for each utterance."""
        for position, id_ in enumerate(self.ids):
            row = {
                "id": id_,
                "reference": self.references[position],
                "hypothesis": self.hypotheses[position],
                **self._counts(self.matrix[position].tolist()).to_dict(),
                "columns": self.columns.row(position),
            }
            del row["utterances"]
            yield row | {"alignment": self.aligned.pairs(position)} if alignments else row

    def table(self) -> Iterator[dict[str, Any]]:
        """The rows made flat, for a spreadsheet."""
        for row in self.rows(alignments=False):
            columns = row.pop("columns")
            yield row | {name: value for name, value in columns.items() if name not in row}

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each utterance."""
        return notebook.data_frame(self.table())


def score(
    references: Texts,
    hypotheses: Texts,
    convention: str | Convention = "ipa",
    *,
    columns: Any = None,
    provenance: str | Provenance | None = None,
    lexicon: Lexicon | None = None,
    costs: CostTable | None = None,
    blank_references: str | None = None,
    **options: Any,
) -> Score:
    """Score two strings, two lists, or two mappings by id.

    `options` are those of Convention. With a `lexicon` the references are words. `columns` gives
    values by id or in order, such as `speaker` and `language`, for breakdowns and resampling.
    `blank_references` is `score` or `skip`. By default they are scored, with a warning.
    """
    convention = Convention.of(convention, **options)
    texts = pair_up(references, hypotheses)
    return score_texts(
        lambda _: texts,
        convention,
        columns=columns,
        provenance=provenance,
        lexicon=lexicon,
        costs=costs,
        blank_references=blank_references,
    )


def score_texts(
    given: TextsUnder,
    convention: Convention,
    *,
    columns: Any,
    provenance: str | Provenance | None,
    lexicon: Lexicon | None,
    costs: CostTable | None,
    blank_references: str | None,
) -> Score:
    if blank_references is not None and blank_references not in BLANK_REFERENCES:
        raise unknown_name("rule for blank references", blank_references, BLANK_REFERENCES)

    def texts_under(rules: Convention) -> Paired:
        texts = given(rules)
        if blank_references == "skip":
            texts = without_blank_references(texts)
        return texts if lexicon is None else pronounce(texts, lexicon, rules)

    provenance = Provenance.parse(provenance) if isinstance(provenance, str) else provenance
    if lexicon is not None:
        convention = convention.with_alphabets("arpabet", None)
        provenance = provenance or Provenance("dictionary")
    signature = convention.signature_parts
    if lexicon is not None:
        signature = replace(signature, lexicon=short_hash(sorted(lexicon.items())))
    if costs is not None:
        signature = replace(signature, costs=short_hash(sorted(map(repr, costs.items()))))
    texts = texts_under(convention)
    if blank_references == "skip":
        columns = Columns.of(columns, given(convention).ids)
    check_alphabet(texts.references, convention, "reference")
    check_alphabet(texts.hypotheses, convention, "hypothesis")
    result = Score(
        texts,
        convention,
        signature=signature,
        columns=Columns.of(columns, texts.ids),
        provenance=provenance or Provenance(),
        costs=costs,
        blank_references=blank_references,
        texts_under=texts_under,
    )
    for message in result.warnings:
        warn(message)
    return result
