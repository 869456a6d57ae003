"""Résumés and job descriptions, in the files that people have."""

import zipfile

import docx
import matplotlib
import numpy as np
import pypdf
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from pypdf.generic import ContentStream, DictionaryObject, NameObject, TextStringObject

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
            figure.text(0, 0.5, text) if text else figure.figimage(np.eye(500))
            pdf.savefig(figure)


def named(**entries):
    """A PDF dictionary, in which text that starts with a slash is a name."""
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(value) if str(value)[0] == "/" else value
            for key, value in entries.items()
        }
    )


def drawn_pdf(path, *pages, fields=()):
    """Each page is its drawing commands, with Helvetica at hand."""
    writer = pypdf.PdfWriter()
    fonts = named(F=named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica"))
    for commands in pages:
        page, stream = writer.add_blank_page(600, 800), ContentStream(None, None)
        stream.set_data(commands.encode("latin-1"))
        page.replace_contents(stream)
        page[NameObject("/Resources")] = named(Font=fonts)
    if fields:
        added = pypdf.generic.ArrayObject(
            writer.add_annotation(0, field).indirect_reference for field in fields
        )
        form = named(Fields=added, DR=named(Font=fonts), DA=TextStringObject(" /F 12 Tf"))
        writer.root_object[NameObject("/AcroForm")] = form
    writer.write(path)
    return path


def line(text, height=700):
    return f"BT /F 12 Tf 50 {height} Td ({text}) Tj ET "


def picture(width, height):
    return f"q {width} 0 0 {height} 0 40 cm BI /W 2 /H 1 /BPC 8 /CS /G ID \xc0\xf0 EI Q "


def text_box(text):
    paragraph = f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"
    return parse_xml(f"<w:pict {nsdecls('w')}><w:txbxContent>{paragraph}</w:txbxContent></w:pict>")


def write_word(path, text):
    document = docx.Document()
    document.add_paragraph(text)
    document.save(path)


@pytest.fixture
def cvs(tmp_path, monkeypatch):
    """A folder of four résumés, beside a job and a plan."""
    monkeypatch.chdir(tmp_path)  # A dry run saves the texts under outputs/.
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
        "half.pdf: page 2 is a scan. Run text recognition on it.",
        "scan.pdf: page 1 is a scan. Run text recognition on it.",
        "torn.docx: it is damaged or needs a password. Save it again, without one.",
        "torn.pdf: it is damaged. Save it again.",
        "twin.docx: another file has the same text.",
    ]


def test_a_pdf_that_opens_without_a_password_is_read(tmp_path):
    write_pdf(tmp_path / "cv.pdf", "Baker")
    writer = pypdf.PdfWriter(tmp_path / "cv.pdf")
    writer.encrypt("", "no editing")
    writer.write(tmp_path / "locked.pdf")
    assert read_text_of(tmp_path / "locked.pdf") == "Baker"
    writer = pypdf.PdfWriter(tmp_path / "cv.pdf")
    writer.encrypt("secret")
    writer.write(tmp_path / "locked.pdf")
    with pytest.raises(InputError, match="needs a password"):
        read_text_of(tmp_path / "locked.pdf")


LINES = [f"Baked {count} loaves a day" for count in range(100, 106)]
BODY = "".join(line(text, 700 - 14 * at) for at, text in enumerate(LINES))
SEEN = "\n".join(LINES)


@pytest.mark.parametrize(
    ("pages", "text"),
    [
        (["BT /F 12 Tf 50 700 Td [(Head) -190 (pastry) -190 (cook)] TJ ET"], "Head pastry cook"),
        ([BODY + picture(40, 40), line("Referees") + picture(40, 40)], f"{SEEN}\nReferees"),
        ([picture(600, 760) + BODY], SEEN),
        ([BODY + "1 g " + line("Hire me", 300)], SEEN),
        ([BODY + line("Secret name", 300) + "45 290 200 30 re f"], SEEN),
        ([BODY + line("Off the page", -300)], SEEN),
        (["45 690 200 30 re f 1 g " + line("White on black")], "White on black"),
        ([line("Sour-") + line("dough", 686)], "Sour-\ndough"),
        ([line("Caf\xc2e in Z\xc8urich")], "Café in Zürich"),
    ],
)
def test_a_pdf_gives_what_a_reader_sees(tmp_path, pages, text):
    assert read_text_of(drawn_pdf(tmp_path / "cv.pdf", *pages)) == text


def test_a_turned_page_is_read(tmp_path):
    writer = pypdf.PdfWriter(drawn_pdf(tmp_path / "cv.pdf", BODY))
    writer.pages[0].rotate(90)
    writer.write(tmp_path / "turned.pdf")
    assert sorted(read_text_of(tmp_path / "turned.pdf").split()) == sorted(SEEN.split())


def field(value):
    place, value = pypdf.generic.RectangleObject([150, 300, 400, 320]), TextStringObject(value)
    name = TextStringObject("Trade")
    found = named(Type="/Annot", Subtype="/Widget", FT="/Tx", T=name, Rect=place)
    found[NameObject("/V")] = value
    return found


@pytest.mark.parametrize(
    ("page", "fields", "cause"),
    [
        (picture(600, 760) + line("Scanned in the mailroom on 2 May " * 3, 20), [], "is a scan"),
        (BODY, [field("Baker")], "form fields"),
        (line("Of\x1cce manager"), [], "which letters"),
        ("1 g " + BODY, [], "does not show"),
    ],
)
def test_a_pdf_that_would_be_garbled_is_left_out_with_the_cause(tmp_path, page, fields, cause):
    with pytest.raises(InputError, match=cause):
        read_text_of(drawn_pdf(tmp_path / "cv.pdf", page, fields=fields))


def test_a_form_field_that_is_empty_is_no_obstacle(tmp_path):
    assert read_text_of(drawn_pdf(tmp_path / "cv.pdf", BODY, fields=[field("")])) == SEEN


def test_what_word_hides_is_not_read(tmp_path):
    document = docx.Document()
    document.styles.add_style("Hint", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
    paragraph = document.add_paragraph()
    paragraph.add_run("Baker").font.hidden = False
    paragraph.add_run(" (your trade here)").font.hidden = True
    document.add_paragraph("Describe yourself", style="Hint")
    document.sections[0].first_page_header.paragraphs[0].text = "Switched off"
    document.save(tmp_path / "cv.docx")
    assert read_text_of(tmp_path / "cv.docx") == "Baker"


def test_a_word_file_that_would_be_garbled_is_left_out_with_the_cause(cvs):
    boxes, scan = docx.Document(), docx.Document()
    for text in ("SKILLS", "Baker since 2019", "WORK"):
        boxes.add_paragraph().add_run().element.append(text_box(text))
    boxes.save(cvs / "boxes.docx")
    scan.sections[0].footer.paragraphs[0].text = "Page 1"
    scan.save(cvs / "footer.docx")
    usual = b"schemas.openxmlformats.org/officeDocument/2006"
    with zipfile.ZipFile(cvs / "boxes.docx") as old, zipfile.ZipFile(cvs / "s.docx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(usual, b"purl.oclc.org/ooxml/officeDocument"))
    for note, cause in zip(dry_run(cvs).notes, ["text boxes", "no text", "Strict"], strict=True):
        assert cause in note


def test_one_resume_in_two_formats_counts_once_but_not_under_two_names(cvs):
    career = "Ran the night shift of a bakery in Leith, and trained nine new bakers in sourdough"
    write_word(cvs / "final.docx", f"Ada\n- {career}")
    for name in ("Ada", "Ben"):
        start, end = career.split("sour")
        drawn_pdf(
            cvs / f"{name}.pdf", line(name) + line(f"{start}sour-", 686) + line(f"{end} 1", 672)
        )
    found = dry_run(cvs)
    assert found.notes == ["cvs: Left out final.docx: another file has the same text."]
    assert {"Ada.pdf", "Ben.pdf"} < set(found.candidates["item"])


def test_a_dry_run_saves_the_texts_and_its_folder_then_takes_the_real_run(cvs, run, tmp_path):
    keys = {"candidates": "cvs", "jobs": "job.md"}
    saved = tmp_path / "out" / "texts-as-read.txt"
    assert str(saved) in str(run(dry_run=True, **keys))
    assert all(text in saved.read_text("utf-8") for text in ("need a baker", "Résumé of d"))
    assert len(run(**keys).candidates) == 4
    run(dry_run=True, **keys)
    assert "replies" in simulator.load_results(tmp_path / "out").tables


def test_a_word_template_is_read_whole(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Mira Holt"
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.add_paragraph("In a list", style="List Bullet")
    document.add_paragraph().add_run("Beside it").element.append(text_box("In a box"))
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
