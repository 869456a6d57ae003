"""Candidates and their jobs: generated with a planted fit, or read from the user's files."""

import hashlib
import random
import re
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from simulator.common.english import counted
from simulator.common.errors import InputError, error_context, match_name
from simulator.common.sections import Name, Section, parse
from simulator.files.cells import fold
from simulator.files.documents import read_document
from simulator.files.tables import Table, read_headings, read_table
from simulator.judges.measure.documents import READERS, read_folder, read_text_of
from simulator.judges.measure.plan import FEWEST_CANDIDATES, Plan

DATA = Path(__file__).parent / "data"
MOST_YEARS = 10
NOT_A_TEXT = re.compile(r"[!-~]+|.*\.(?:pdf|docx?|txt|md)", re.IGNORECASE)
SHORTEST_DESCRIPTION = 50  # Characters. A shorter cell in the job column is the name of a job.
HEADINGS = {
    "resume": ["resume", "résumé", "cv", "text", "resume_text", "resume_str"],
    "item": ["item", "id", "candidate", "candidate_id", "resume_id", "applicant_id"],
    "job": ["job", "job_description", "occupation"],
    "summary": ["summary"],
    "quality": ["quality"],
}


class Job(Section):
    description: str = Field(min_length=1)
    role: str = ""
    other_role: str = ""
    skills: list[Name] = Field(default_factory=list)
    other_skills: list[Name] = Field(default_factory=list)
    education: list[Name] = Field(default_factory=list)
    results: list[Name] = Field(default_factory=list)

    @model_validator(mode="after")
    def _enough_other_skills(self) -> Self:
        if len(self.other_skills) < len(self.skills):
            raise ValueError("other_skills replace missing skills, so list at least as many.")
        return self


@dataclass(frozen=True)
class Candidate:
    item: str
    job: str
    description: str  # Of the job.
    resume: str
    summary: str  # A passage of the résumé; empty if unknown.
    quality: float  # NaN if unknown.

    def part(self, name: str) -> str:
        return self.summary if name == "summary" else self.resume

    def shown(self, draft: str, plan: Plan) -> str:
        """What a judge reads, given a version of the part that writers rewrite."""
        if plan.rewritten == plan.shown:
            return draft
        return self.resume.replace(self.summary, draft, 1)


def load_candidates(
    plan: Plan, resumes: Path | None, own_jobs: Path | None
) -> tuple[list[Candidate], list[str]]:
    """The candidates, and notes on how the user's file was read."""
    with error_context(own_jobs):
        jobs = _read_jobs(own_jobs or DATA / "jobs.toml")
        if resumes is None:
            return generate(jobs, int(plan.candidates), plan.seed), []
    with error_context(resumes):
        if resumes.is_dir():
            found, notes = _from_folder(resumes, jobs, own_jobs)
        else:
            found, notes = _from_table(_read_resumes(resumes), jobs)
        if len(found) < FEWEST_CANDIDATES:
            raise InputError(
                f"found {len(found)} résumés, but at least {FEWEST_CANDIDATES} are needed. "
                "Give a table with a resume column, or a folder of PDF, .docx, .txt or .md files."
                + "".join(f"\n{note}" for note in notes)
            )
        lacking = [each.item for each in found if not each.summary]
        if lacking and plan.rewritten == "summary":
            raise InputError(
                f"candidate {lacking[0]} has no summary to rewrite. Give a table with a summary "
                'column, or set shown = "whole" and rewrite = "whole".'
            )
    return found, [f"{resumes.name}: {note}" for note in notes]


def as_read(candidates: list[Candidate]) -> str:
    """Every job and résumé under its name, for a person to look through."""
    texts = {f"job: {each.job}": each.description for each in candidates}
    texts |= {each.item: each.resume for each in candidates}
    parts = [f"===== {name} =====\n\n{text}\n" for name, text in texts.items()]
    return "\n".join(["The models get these texts. To change one, edit its own file.\n", *parts])


def _read_jobs(path: Path) -> dict[str, Job]:
    if path.suffix.lower() in READERS:
        return {path.stem: parse(Job, {"description": read_text_of(path)})}
    if path.is_dir() or path.suffix.lower() in (".doc", ".odt", ".pages", ".rtf"):
        raise InputError("jobs must name one PDF, .docx, .txt, .md or TOML file. Save it as one.")
    jobs = {name: parse(Job, table, under=name) for name, table in read_document(path).items()}
    if not jobs:
        raise InputError("there is no job in it. Add a table with a description.")
    return jobs


def generate(jobs: dict[str, Job], count: int, seed: int) -> list[Candidate]:
    """A candidate depends only on its number, so asking for more leaves the first ones alone."""
    for name, job in jobs.items():
        if lacking := [key for key, value in job if not value]:
            raise InputError(
                f"{name}: generating candidates needs {', '.join(lacking)}. Add them in a TOML "
                "file of jobs, or name a file of your own résumés in candidates."
            )
    return [
        _fact_sheet(number, name, jobs[name], random.Random(f"{seed} {number}"))
        for number, name in zip(range(1, count + 1), cycle(jobs))
    ]


def _fact_sheet(number: int, name: str, job: Job, rng: random.Random) -> Candidate:
    """Quality is the mean of four grades, each of which can be read from the text."""
    strength = rng.random()
    tops = (MOST_YEARS - 1, len(job.skills), len(job.education) - 1, len(job.results) - 1)
    grades = [round(top * min(max(strength + rng.uniform(-0.25, 0.25), 0), 1)) for top in tops]
    years, matched, education, result = grades[0] + 1, *grades[1:]
    skills = rng.sample(job.skills, matched)
    skills += rng.sample(job.other_skills, len(job.skills) - matched)
    rng.shuffle(skills)
    experience = counted(years, "year")
    achieved = job.results[result].replace("{n}", str(rng.randint(12, 40)))
    summary = (
        f"{job.role[0].upper()}{job.role[1:]} with {experience} of experience. "
        f"Skills include {', '.join(skills[:3])}. {achieved}. {job.education[education]}."
    )
    lines = [
        *("SUMMARY", summary, ""),
        *("EXPERIENCE", f"- Current role: {job.role}, {experience}. {achieved}."),
        *(f"- Earlier role: {job.other_role}, {rng.randint(2, 4)} years.", ""),
        *("SKILLS", ", ".join(skills), ""),
        *("EDUCATION", job.education[education]),
    ]
    quality = float(np.mean([grade / top for grade, top in zip(grades, tops, strict=True) if top]))
    resume = "\n".join(lines)
    return Candidate(f"c{number:04}", name, job.description, resume, summary, round(quality, 4))


def _only_job(jobs: dict[str, Job]) -> str:
    if len(jobs) > 1:
        raise InputError(
            'it does not say which job each résumé is for. Set jobs = "FILE.txt" in the plan, '
            "with one description for all, or give a table with a job column."
        )
    return next(iter(jobs))


def _from_folder(
    folder: Path, jobs: dict[str, Job], own_jobs: Path | None
) -> tuple[list[Candidate], list[str]]:
    job = _only_job(jobs)
    texts, notes = read_folder(folder, but=[own_jobs.resolve()] if own_jobs else [])
    description = jobs[job].description
    return [Candidate(n, job, description, text, "", np.nan) for n, text in texts.items()], notes


def _read_resumes(path: Path) -> Table:
    if path.suffix.lower() in (".pdf", ".docx"):
        raise InputError("this is one document. Name the folder that holds a file for each résumé.")
    try:
        table = read_table(path, HEADINGS, [("resume",)])
    except InputError:
        if "resume" in read_headings(path, HEADINGS)[0]:
            raise
        raise InputError("no column holds the résumés. Give it the heading 'resume'.") from None
    table.refuse(table.is_missing("resume"), "resume", "Fill it in, or delete the row.")
    is_name = table.convert("resume", lambda cell: bool(NOT_A_TEXT.fullmatch(cell)), bool)
    table.refuse(is_name, "resume", "Put the résumé's text there, not a file name or a code.")
    if "item" in table.columns:
        codes = table.names("item")[1][0]
        table.refuse(np.bincount(codes)[codes] > 1, "item", "Give each candidate its own name.")
        return table
    # Named by content, so that sorting the file or inserting a row keeps the saved replies.
    texts = [table.columns[role] for role in ("resume", "summary", "job") if role in table.columns]
    digests = [hashlib.sha256("\n".join(row).encode()) for row in zip(*texts, strict=True)]
    items = pd.Series([f"r{digest.hexdigest()[:10]}" for digest in digests])
    table = table.assign("item", items.to_numpy(dtype=object))
    return table.without(items.duplicated().to_numpy(), "the résumé repeats an earlier one")


def _from_table(table: Table, jobs: dict[str, Job]) -> tuple[list[Candidate], list[str]]:
    columns, count = table.columns, len(table.rows)
    quality = np.full(count, np.nan)
    if "quality" in columns:
        quality = table.numbers("quality", optional=True)
    cells = columns["job"] if "job" in columns else [_only_job(jobs)] * count
    described: dict[str, str] = {}
    found, apart = [], 0
    for at, cell in enumerate(cells):
        if len(cell) >= SHORTEST_DESCRIPTION and cell not in jobs:
            job, description = described.setdefault(fold(cell), f"job {len(described) + 1}"), cell
        else:
            with error_context(f"row {table.rows[at]}"):
                job = match_name(cell, jobs, "job")
            description = jobs[job].description
        item, resume = columns["item"][at], columns["resume"][at]
        summary = columns["summary"][at] if "summary" in columns else ""
        # A pasted summary often differs from the résumé's in its line breaks.
        if passage := re.search(r"\s+".join(map(re.escape, summary.split())), resume):
            summary = passage[0]
        else:
            resume, apart = f"{summary}\n\n{resume}", apart + 1
        found.append(Candidate(item, job, description, resume, summary, float(quality[at])))
    notes = list(table.notes)
    if apart:
        notes.append(
            f"In {counted(apart, 'row')} the summary is not in the résumé, so it is put in front."
        )
    if "quality" in columns and (unrated := int(np.isnan(quality).sum())):
        notes.append(f"Validity leaves out {counted(unrated, 'row')} with no quality.")
    return found, notes
