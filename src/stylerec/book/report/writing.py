"""Does every job that a shop's folder supports, and writes the files and the page."""

import base64
import io
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from stylerec.book.report.examples import examples
from stylerec.book.report.sections import Section, describe
from stylerec.chapters import Settings, entries, storefront
from stylerec.chapters.decisions import Decision, Skipped, decide, persona_shares, with_personas
from stylerec.chapters.exports import Export
from stylerec.chapters.jobs import JOBS, USUAL
from stylerec.chapters.ownership import mark
from stylerec.data import Shop
from stylerec.data.folder import FolderReader
from stylerec.errors import StyleRecError
from stylerec.files import cache_root, replacing
from stylerec.saving import save_model
from stylerec.saving.folder import NUMBERS

PAGE, STOREFRONT = "index.html", "07_storefront"
GENERATOR = '<meta name="generator" content="stylerec report">'
EMPTY = {
    "arrivals": "Every available item has a click, so it has only its header.",
    "search": "There are no open requests, so it has only its header.",
    "carts": "There are no open carts, so it has only its header.",
}


@dataclass
class Report:
    folder: Path
    settings: Settings  # with `out`, the folder to write in
    tell: Callable[[str], object]  # of progress
    sections: list[Section] = field(default_factory=list)
    made: dict[str, Export] = field(default_factory=dict)  # for the storefront
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def write(self) -> Path:
        self.tell(f"Reading {self.folder.resolve().name}")
        self.read()
        for number, (key, job) in enumerate(JOBS.items(), start=1):
            with self.step(job.title, number):
                if job.table in self.failed:
                    raise Skipped(f"It needs {job.table}, which could not be read.")
                self.ship(key, decide(job, self.shop, self.settings))
        with self.step("The storefront", len(JOBS) + 1):
            self.assemble()
        self.sections.sort(key=lambda section: section.key in ("personas", "storefront"))
        return self.render()

    def read(self) -> None:
        """A table with a fault stops only the jobs that need it."""
        reader, parts = FolderReader(self.folder), {}
        for name, part in reader.parts():
            if not isinstance(part, StyleRecError):
                parts[name] = part
            elif name == "items":
                raise part
            else:
                self.failed[name] = self.without_paths(str(part))
                self.tell(str(part))
        self.shop, self.notes = reader.assemble(parts, with_pictures=True)
        self.tables = [
            (
                name,
                f"{len(self.shop[name]):,}",
                part.source.path.name,
                ", ".join(part.table.columns),
            )
            for name, part in parts.items()
        ]

    @contextmanager
    def step(self, title: str, number: int) -> Iterator[None]:
        self.tell(f"[{number}/{len(JOBS) + 1}] {title}")
        started = time.monotonic()
        try:
            yield
            self.tell(f"      {self.sections[-1].advice} ({time.monotonic() - started:.0f} s)")
        except Skipped as reason:
            self.skipped[title] = self.without_paths(str(reason))
            self.tell(f"      Skipped. {reason}")
        except Exception as error:  # whatever it was, the other jobs go on
            cause = f"{error}" if isinstance(error, StyleRecError) else f"{error!r}"
            self.failed[title] = self.without_paths(cause)
            self.tell(f"      Failed. {cause}")

    def ship(self, key: str, decision: Decision) -> None:
        section, rivals = describe(key, decision), decision.rivals
        chosen_in = decision.chapter_of(decision.chosen)
        if others := [name for name in rivals.validation if decision.chapter_of(name) != chosen_in]:
            made, place = self.export(decision, decision.ties(others)[0])
            section.facts["Also written"] = (
                f"{place.name}/{made.file}, by {made.name}: the best of the other chapter's models."
            )
        started = time.perf_counter()
        made, place = self.export(decision, decision.chosen)
        seconds, section.file = time.perf_counter() - started, f"{place.name}/{made.file}"
        decision.results.save(Path(self.settings.out) / decision.job.chapter)
        is_empty = getattr(made.table, "empty", False)
        section.note += " Empty today: call the saved model." * is_empty
        section.facts["File"] = f"{section.file}. {EMPTY.get(key, '') * is_empty}"
        section.examples, serving = examples(key, made.model, self.shop)
        section.facts["Cost"] = (
            f"Fitting it on all the data and writing its files took {seconds:,.1f} s, after "
            f"{decision.seconds:,.0f} s to tune and compare the models. "
        ) + self.serving(serving, place / ("new_arrivals" * (key == "arrivals")), made.is_saved)
        self.sections.append(section)
        if key == "personas":  # the later jobs get its labels
            self.shop = with_personas(self.shop, persona_shares(self.shop, made))
        self.made[key] = made
        if not made.is_saved:  # the reader's own class cannot be part of a saved storefront
            own = entries.names(decision.settings)
            name = decision.ties([model for model in rivals.validation if model not in own])[0]
            with tempfile.TemporaryDirectory() as scratch:
                self.made[key] = decision.export(name, scratch)

    def export(self, decision: Decision, name: str) -> tuple[Export, Path]:
        made = decision.export(name, self.settings.out)
        mark(place := Path(self.settings.out) / decision.chapter_of(name), self.settings.data)
        return made, place

    def serving(self, milliseconds: float, place: Path, is_saved: bool = True) -> str:
        said = f"One answer takes {milliseconds:,.0f} ms."
        if not is_saved:
            return f"{said} Your own class is not saved."
        size, name = (place / NUMBERS).stat().st_size / 1e6, place.relative_to(self.settings.out)
        return f"{said} The model, saved in {name.as_posix()}/, is {size:,.1f} MB."

    def assemble(self) -> None:
        if not self.made:
            raise Skipped("It needs at least one of the other jobs.")
        untested = ""
        if "search" not in self.made and self.shop.texts().any():
            try:
                settings = Settings(**USUAL | vars(self.settings))
                self.made["search"] = storefront.bare_search(self.shop, settings)
                untested = " Its search is a pre-trained encoder, which no past request has tested."
            except StyleRecError as error:
                self.failed["The storefront's search"] = self.without_paths(str(error))
        store = storefront.assemble(self.shop, self.made)
        save_model(store, place := Path(self.settings.out) / STOREFRONT)
        mark(place, self.settings.data)
        section = Section("storefront", "The storefront", "Joins them in one call")
        section.gain, section.file = "Only a live test can tell.", f"{STOREFRONT}/model.json"
        section.examples, serving = examples("storefront", store, self.shop)
        stages = storefront.stages(store).itertuples()
        takes = ", takes a request" * bool(store.search) + ", takes a style" * bool(store.styles)
        section.facts = {
            "Made of": "; ".join(f"{row.job}: {row.model}" for row in stages) + "." + untested,
            "Use": f"Give the folder {STOREFRONT} to stylerec.saving.load_model. Its recommend makes a "
            f"varied row for a customer{takes}, and its complete fills a cart.",
            "Cost": self.serving(serving, place),
        }
        self.sections.append(section)

    def render(self) -> Path:
        shown = {item for s in self.sections for _, items in s.examples for item in items}
        source = Path(__file__).with_name("page.html").read_text("utf-8")
        text = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
            name=self.shop.name,
            titles=self.shop.titles()[list(shown)].to_dict(),
            pictures={
                item: _thumbnail(self.shop, item) for item in shown & self.shop.pictures.keys()
            },
            read=self.tables,
            notes=list(dict.fromkeys(map(self.without_paths, self.notes))),
            **{name: getattr(self, name) for name in ("sections", "skipped", "failed")},
        )
        with replacing(page := Path(self.settings.out) / PAGE) as scratch:
            scratch.write_text(text, "utf-8")
        return page

    def without_paths(self, text: str) -> str:
        """The page may be passed on, so a file keeps only its name."""
        named = [str(value) for value in vars(self.settings).values()]
        for path in (self.folder, Path.home() / "~", cache_root(), *map(Path, named)):
            if path.is_absolute() and path.parent.name:
                text = text.replace(f"{path.parent}{os.sep}", "")
        text = re.sub(r"""(?<=['"`])(?:[A-Z]:)?[/\\][^'"`]*[/\\]""", "", text)  # it may have spaces
        return re.sub(r"""(?<![\w.])(?:file:/|[A-Z]:)?(?:[/\\]+[^\s/\\'"]+)+[/\\]""", "", text)


def _thumbnail(shop: Shop, item: str) -> str:
    (picture := shop.picture(item)).thumbnail((240, 240))
    picture.save(stream := io.BytesIO(), "JPEG", quality=85)
    return base64.b64encode(stream.getvalue()).decode()
