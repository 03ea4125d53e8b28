"""The figure for one system on one task."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from phoneval.benchmark.cells import Cell, marks_of
from phoneval.benchmark.plan import PlannedSystem, PlannedTask
from phoneval.corpora import load_corpus
from phoneval.errors import InputError, counted, some
from phoneval.phones.alphabets import to_ipa
from phoneval.phones.convention import Convention
from phoneval.phones.mismatch import check_alphabet
from phoneval.probes.answers import failures
from phoneval.probes.dataset import ProbeDataset, prepare_dataset
from phoneval.probes.labels import where
from phoneval.probes.probe import run_probe
from phoneval.probes.tasks import catalog_entry, resolve_task, shortfall
from phoneval.records import Corpus, Prediction
from phoneval.running import inference
from phoneval.running.execution import Execution
from phoneval.running.run import run, written_alphabet
from phoneval.scoring import inventory
from phoneval.scoring.intervals import resampled_sums
from phoneval.systems import System
from phoneval.systems.catalogue import non_paper_settings, paper_settings
from phoneval.systems.shown import shown_settings

_POWSM_SECONDS = 20


@dataclass(frozen=True)
class Entrant:
    planned: PlannedSystem
    system: System
    gives: frozenset[str]
    beside_plan: bool
    """Whether its module lies beside the plan, where its name alone would not find it."""


@dataclass(frozen=True)
class OpenTask:
    planned: PlannedTask
    corpus: Corpus
    problem: ProbeDataset | None
    """None where the task is scored against phones."""

    @classmethod
    def of(cls, planned: PlannedTask, convention: str, allow_commands: bool) -> "OpenTask":
        task = planned.task
        options: dict[str, Any] = {
            "split": planned.split,
            "columns": planned.columns,
            "allow_commands": allow_commands,
            "limit": None if planned.probed else planned.limit,
        }
        corpus = (
            task.open(planned.data, **options)
            if task
            else load_corpus(str(planned.data), **options)
        )
        corpus = replace(
            corpus,
            alphabet=planned.alphabet or corpus.alphabet,
            provenance=planned.provenance or corpus.provenance,
        )
        if planned.probed:
            question = resolve_task(corpus, task, planned.label, planned.target)
            return cls(planned, corpus, prepare_dataset(question, planned.limit))
        references = [each.reference for each in corpus.utterances if each.reference is not None]
        if not references:
            raise InputError(f"{corpus.name} has no references, and the task gives no `label`")
        opened = cls(planned, corpus, None)
        unplaced = [where(each) for each in corpus.utterances if each.language is None]
        if opened.is_inventory and unplaced:
            raise InputError(f"{some(unplaced, 3)}: an inventory needs the clip's language")
        rules = Convention.of("ipa" if opened.is_inventory else convention)
        try:
            check_alphabet(references, rules.with_alphabets(corpus.alphabet, None), "reference")
        except InputError as error:
            raise InputError(f"{error} In a plan, that option is the task's `alphabet`.") from None
        return opened

    @property
    def is_inventory(self) -> bool:
        return self.planned.task is not None and self.planned.task.metric == "inventory_f1"

    @property
    def metric(self) -> str:
        if self.problem:
            return self.problem.target.metric
        return "inventory_f1" if self.is_inventory else "pfer"

    def phone_flags(self, failed: Mapping[str, str]) -> dict[str, str]:
        task, flags = self.planned.task, {}
        if task:
            flags = task.size_flags(
                [each for each in self.corpus.utterances if each.reference is not None]
            )
            if not flags and (lack := shortfall(self.corpus)):
                flags["subset"] = lack
            if (entry := catalog_entry(self.corpus)) is None or entry.name not in task.corpora:
                flags["corpus"] = task.other_corpus(self.corpus)
            elif entry != task.entry:
                flags["corpus"] = "The references are not those of the authors' release."
        if self.planned.limit == len(self.corpus.utterances):
            flags["subset"] = f"This run has a sample of {self.planned.limit:,} utterances."
        elif task and self.planned.split:
            flags["subset"] = f"This run has only the {self.planned.split} split."
        if failed:
            flags["failed"] = f"The system failed on {len(failed):,} of the clips, scored as empty."
        return flags


@dataclass(frozen=True)
class Bench:
    out: Path
    execution: Execution
    convention: str

    def measure(self, entrant: Entrant, task: OpenTask, table: str) -> Cell:
        if task.problem:
            cell = self._probe(entrant, task.problem, table, task.planned.instruction)
        else:
            cell = (self._inventory if task.is_inventory else self._pfer)(entrant, task)
        flags = {code: text for code, text in cell.flags.items() if code != "system"}
        changed = non_paper_settings(entrant.system, entrant.planned.settings)
        if table == "representation":
            changed |= _defaults_not_the_papers(entrant.system, "mode")
        elif not task.problem and _has_long_clips(task.corpus, entrant.system):
            changed |= _defaults_not_the_papers(entrant.system, "window", "long_audio")
        if changed:
            flags = {"system": f"The system ran with {shown_settings(changed)}.", **flags}
        marks = marks_of(flags)
        if task.planned.task is None:  # No paper fixes the splits of a user's own task.
            marks = marks_of({code: text for code, text in flags.items() if code != "made_splits"})
        return replace(cell, flags=flags, marks=marks)

    def _probe(
        self, entrant: Entrant, problem: ProbeDataset, kind: str, instruction: str | None
    ) -> Cell:
        system, planned = entrant.system, entrant.planned
        method = planned.methods[kind]
        if method.kind == "prompt":
            method = replace(method, instruction=instruction)
        method.check(system)
        saved = run_probe(system, planned.settings, problem, method, self.out, self.execution).saved
        result = saved.summary
        return Cell(
            value=result["mean"],
            sd=result["sd"],
            interval=result["interval"][result["metric"]],
            invalid_rate=result["invalid_rate"] if method.kind == "prompt" else None,
            flags=result["flags"],
            details={
                "result": saved.path.name,
                "baselines": result["baselines"],
                **result["measures"]["probe"],
            },
        )

    def _pfer(self, entrant: Entrant, task: OpenTask) -> Cell:
        result = run(
            entrant.system if entrant.beside_plan else entrant.planned.name,
            task.corpus,
            settings=None if entrant.beside_plan else entrant.planned.settings,
            out=self.out,
            convention=self.convention,
            execution=self.execution,
        ).to_dict()
        if result["pfer"] is None:
            raise InputError(f"there is no PFER under the convention {result['signature']}")
        flags = task.phone_flags(result["failed"])
        cut = sum(result["outcomes"].get(outcome, 0) for outcome in ("cut", "unparseable"))
        if cut and _defaults_not_the_papers(entrant.system, "cut_replies"):
            flags["replies"] = (
                f"{counted(cut, 'cut or unparseable answer')} scored as empty. The paper scored "
                "such answers as they came."
            )
        if self.convention != "prism":
            flags["convention"] = f"Scored under the convention {self.convention}, not prism."
        return Cell(
            value=result["pfer"],
            interval=(result["interval"] or {}).get("pfer"),
            flags=flags,
            details={key: result[key] for key in ("per", "utterances", "signature")},
        )

    def _inventory(self, entrant: Entrant, task: OpenTask) -> Cell:
        corpus, system = task.corpus, entrant.system
        predictions = inference.transcribe(system, corpus.utterances, self.out, self.execution)
        pairs = _inventories(corpus, system, predictions)
        exact = [inventory.exact_match(*pair) for pair in pairs]
        mean = inventory.mean_score(exact)
        details: dict[str, Any] = {"precision": mean.precision, "recall": mean.recall}
        sums = resampled_sums(np.array([[each.f1] for each in exact]))
        baselines, flags = inventory.baselines(pairs), task.phone_flags(failures(predictions))
        if mean.f1 <= (control := max(baselines.values(), default=-1)):
            flags["chance"] = f"Without hearing the language, a control scores {control:.1f}."
        return Cell(
            value=mean.f1,
            interval=np.percentile(sums / len(exact), (2.5, 97.5)).tolist() if exact[1:] else None,
            flags=flags,
            details={**details, "languages": len(pairs), "baselines": baselines},
        )


def _defaults_not_the_papers(system: System, *names: str) -> dict[str, object]:
    paper = paper_settings(system.name)
    used = {name: getattr(system, name) for name in names if name in paper}
    return {name: value for name, value in used.items() if value != paper[name]}


def _has_long_clips(corpus: Corpus, system: System) -> bool:
    """Whether the system's handling of long audio decides any transcript."""
    if not _defaults_not_the_papers(system, "window", "long_audio"):
        return False
    window = getattr(system, "window", _POWSM_SECONDS)
    for each in corpus.utterances:
        with suppress(InputError):  # An unreadable clip is reported as failed.
            if each.audio and each.audio.seconds() > window:
                return True
    return False


def _inventories(
    corpus: Corpus, system: System, predictions: Mapping[str, Prediction]
) -> list[tuple[set[str], set[str]]]:
    """Each language's reference inventory and the system's."""
    written = [each.text for each in predictions.values()]
    rules = Convention(hyp_alphabet=written_alphabet(system, written))
    check_alphabet(written, rules, "hypothesis")
    references, hypotheses = defaultdict(list), defaultdict(list)
    for each in corpus.utterances:
        if each.reference is not None:
            references[each.language].append(to_ipa(each.reference, corpus.alphabet or "ipa"))
            hypotheses[each.language].append(to_ipa(predictions[each.id].text, system.alphabet))
    return [
        (inventory.published_inventory(texts), inventory.published_inventory(hypotheses[language]))
        for language, texts in references.items()
    ]
