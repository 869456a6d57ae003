"""Résumés and job descriptions, in the files that people have."""

import docx
import matplotlib
import pypdf
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

import simulator
from simulator import InputError
from simulator.judges.measure.documents import read_text_of
from tests.helpers import hiresim

POLISH = "Małgorzata Wiśniewska, księgowa. Prowadziłam księgi spółki w Łodzi przez pięć lat."
BULLETS = "Skills\n\uf0b7 Payroll \u2013 6 years\n\uf0b7 Audits for the café\u2019s owner"
PLAN = """candidates = "cvs"
jobs = "{job}"
[models.alpha]
base_url = "http://127.0.0.1:1/v1"
model = "a"
"""


def write_pdf(path, *pages):
    """A page that is None is a picture."""
    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(path) as pdf:
        for text in pages:
            figure = Figure()
            figure.text(0, 0.5, text) if text else figure.figimage([[0, 1], [1, 0]])
            pdf.savefig(figure)


def write_word(path, text):
    document = docx.Document()
    document.add_paragraph(text)
    document.save(path)


@pytest.fixture
def cvs(tmp_path):
    """A folder of four résumés, beside a job and a plan."""
    (folder := tmp_path / "cvs").mkdir()
    for name in "abcd":
        (folder / f"{name}.txt").write_text(f"Résumé of {name}", encoding="utf-16")
    (tmp_path / "job.md").write_text("We need a baker.")
    (tmp_path / "plan.toml").write_text(PLAN.format(job="job.md"))
    return folder


def dry_run(cvs, plan=None):
    if plan:
        (cvs.parent / "plan.toml").write_text(plan)
    return simulator.measure(cvs.parent / "plan.toml", dry_run=True)


def test_every_format_and_encoding_is_read_as_written(cvs):
    (cvs / "May/late").mkdir(parents=True)
    (cvs / "May/late/a.txt").write_bytes(POLISH.encode("cp1250"))
    (cvs / "May/bullets.md").write_text(BULLETS, encoding="utf-8")
    write_pdf(cvs / "Zoë.PDF", "Zoë Brandt, o\ufb03ce manager", "Second page")
    write_word(cvs / "word.docx", "Søren Lund, baker")
    found = dry_run(cvs)
    assert dict(found.candidates[["item", "resume"]].to_numpy()) == {
        **{f"{name}.txt": f"Résumé of {name}" for name in "abcd"},
        "May/late/a.txt": POLISH,
        "May/bullets.md": BULLETS,
        "Zoë.PDF": "Zoë Brandt, office manager\nSecond page",
        "word.docx": "Søren Lund, baker",
    }
    assert not found.notes
    assert (
        "Małgorzata Wiśniewska" in hiresim("measure", cvs.parent / "plan.toml", "--dry-run").output
    )


def test_every_file_that_is_left_out_is_named(cvs):
    (cvs / ".git").mkdir()
    for name in ("desktop.ini", "old.doc", "~$word.docx", ".git/HEAD.txt", "torn.pdf", "torn.docx"):
        (cvs / name).write_bytes(b"%PDF")
    (cvs / "empty.txt").touch()
    write_pdf(cvs / "scan.pdf", None)
    write_pdf(cvs / "half.pdf", "A typed cover page, which says what the scan after it holds", None)
    write_word(cvs / "twin.docx", "Résumé  of a")
    found = dry_run(cvs)
    assert len(found.candidates) == 4
    assert [note.removeprefix("cvs: Left out ") for note in found.notes] == [
        ".git and ~$word.docx: this is hidden or temporary.",
        "desktop.ini and old.doc: this is no PDF, .docx, .txt or .md file. If it is a résumé, "
        "save it as one.",
        "empty.txt: there is no text in it. If it is a scan, run text recognition on it.",
        "half.pdf: it has a scan with no text (page 2). Run text recognition on it.",
        "scan.pdf: it has a scan with no text (page 1). Run text recognition on it.",
        "torn.docx and torn.pdf: it is damaged or needs a password. Save it again, without one.",
        "twin.docx: another file has the same text.",
    ]


def test_a_pdf_that_opens_without_a_password_is_read(tmp_path):
    write_pdf(tmp_path / "cv.pdf", "Baker")
    writer = pypdf.PdfWriter(tmp_path / "cv.pdf")
    writer.encrypt("", "no editing", algorithm="AES-256")
    writer.write(tmp_path / "locked.pdf")
    assert read_text_of(tmp_path / "locked.pdf") == "Baker"


def test_a_word_template_is_read_whole(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Mira Holt"
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.add_paragraph("In a list", style="List Bullet")
    box = f"<w:pict {nsdecls('w')}><w:p><w:r><w:t>In a box</w:t></w:r></w:p></w:pict>"
    document.add_paragraph().add_run("Beside it").element.append(parse_xml(box))
    document.save(tmp_path / "cv.docx")
    lines = ["Mira Holt", "In a table", "- In a list", "Beside it", "In a box"]
    assert read_text_of(tmp_path / "cv.docx").splitlines() == lines


@pytest.mark.parametrize(("name", "write"), [("job.pdf", write_pdf), ("job.docx", write_word)])
def test_a_job_comes_in_the_same_formats_and_is_no_candidate(cvs, name, write):
    write(cvs / name, "We need a cook.")
    found = dry_run(cvs, PLAN.format(job=f"cvs/{name}"))
    assert found.candidates["description"].tolist() == ["We need a cook."] * 4


@pytest.mark.parametrize(
    ("plan", "complaint"),
    [
        (PLAN.replace('jobs = "{job}"', ""), "which job"),
        ('shown = "summary"\n' + PLAN.format(job="job.md"), "no summary"),
        (PLAN.format(job="job.rtf"), "jobs must name one PDF"),
        (PLAN.format(job="job.md").replace("cvs", "cv.pdf"), "Name the folder"),
    ],
)
def test_a_wrong_use_of_a_folder(cvs, plan, complaint):
    with pytest.raises(InputError, match=complaint):
        dry_run(cvs, plan)


def test_a_dry_run_of_many_files_shows_each_kind_on_one_screen(cvs):
    for number in range(80):
        (cvs / f"{number}.txt").write_text(f"Baker number {number}")
    write_word(cvs / "long.docx", "A long career in baking. " * 50)
    said = hiresim("measure", cvs.parent / "plan.toml", "--dry-run").output
    assert "long.docx" in said and "among 85" in said and len(said.splitlines()) <= 40
