"""`make findings`: every number and figure of docs/findings.md, docs/validation.md and the README.

The text is in the templates beside this file. Its numbers are filled in, but its claims are not:
read them again after any change to the model. Runs are kept in outputs/findings until all are
done, so an interrupted build goes on where it stopped.
"""

import shutil
from pathlib import Path

import jinja2

from docs.tools import bias_figure, numbers
from docs.tools.blocks import DOCS, fill, table
from docs.tools.runs import RUNS, WORK, results
from simulator.reporting.page import image
from simulator.reporting.style import drawn

FIGURES = {
    "tipping": ("tipping", "tipping"),
    "overview": ("overview", "convergence"),
    "screens": ("panels", "frontier"),
    "validation": ("validate", "validation"),
}


def rendered(template):
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    text = environment.get_template(template).render(vars(numbers))
    assert "n/a" not in text, f"{template} quotes a number that its run does not have"
    return text


def checks():
    sheet = numbers.first_table("validate")
    return table(sheet.columns, sheet.rows)


def write():
    for file, (run, figure) in FIGURES.items():
        (DOCS / "figures" / f"{file}.png").write_bytes(image(results(run).plot(figure), dpi=130))
    (DOCS / "figures" / "bias.png").write_bytes(image(drawn(bias_figure.draw), dpi=130))
    (DOCS / "findings.md").write_text(rendered("findings.jinja") + "\n", "utf-8")
    fill(DOCS.parent / "README.md", {"headline": rendered("headline.jinja")})
    fill(DOCS / "validation.md", {"checks": checks()})


if __name__ == "__main__":
    for name in RUNS:
        results(name)
    write()
    shutil.rmtree(WORK)
