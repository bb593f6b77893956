"""The command line's grammar. Heavy imports wait until a subcommand runs, so --help is quick."""

import argparse
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from stylerec.errors import StyleRecError


class EachOnce(argparse.Action):
    """Collects pairs of a name and a value, and refuses a name that comes twice."""

    def __call__(self, parser: Any, args: argparse.Namespace, pair: Any, flag: Any = None) -> None:
        pairs = getattr(args, self.dest)
        if pair[0] in dict(pairs):
            is_list = flag != "-p" or pair[0] in ("models", "data", "ks")
            hint = "with commas" if is_list else f"with: stylerec sweep --over {pair[0]}"
            parser.error(f"{flag} {pair[0]} is given twice. Give it once, or try several {hint}")
        setattr(args, self.dest, [*pairs, pair])


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="stylerec", description="Execute and build the book Recommending with Style."
    )
    commands = top.add_subparsers(dest="command", required=True)

    def add(name: str, purpose: str, module: str = "commands") -> argparse.ArgumentParser:
        """The subcommand is carried out by the function of its name, in the runner's `module`."""
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.set_defaults(module=module)
        return command

    def add_executing(name: str, purpose: str, out: str) -> argparse.ArgumentParser:
        command = add(name, purpose)
        option = command.add_argument
        option("notebooks", nargs="*", metavar="NOTEBOOK", help="a name or number (default: all)")
        option("--further", action="store_true", help="all the companions, not all the chapters")
        option("--out", type=Path, default=Path(out), metavar="DIR", help=f"default: {out}")
        return command

    def with_parameters(command: argparse.ArgumentParser) -> Callable[..., argparse.Action]:
        command.add_argument(
            "-p",
            dest="parameters",
            nargs=2,
            action=EachOnce,
            default=[],
            metavar=("NAME", "VALUE"),
            help="set a parameter in each notebook that has it",
        )
        return command.add_argument

    purpose = "execute notebooks; results land in DIR/NN_name/"
    option = with_parameters(add_executing("run", purpose, "outputs"))
    option("--preset", default="book", help="demo, book (the default) or paper")
    option("--stale", action="store_true", help="execute only what is out of date in book/")
    option("--publish", action="store_true", help="also write the pages and metrics into book/")

    purpose = "score a grid of settings on validation, and test only the best"
    option = with_parameters(command := add("sweep", purpose, "sweep"))
    option("notebook", metavar="CHAPTER", help="1, 2, 3, 5 or 6")
    option(
        "--over",
        nargs=2,
        action=EachOnce,
        default=[],
        required=True,
        metavar=("NAME", "VALUES"),
        help="such as rank 10,20,40, or Mine.size 1,2 for your own class; several give a grid",
    )
    option("--preset", default="book", help="demo, book (the default) or paper")
    option("--out", type=Path, default=Path("outputs"), metavar="DIR", help="default: outputs")
    option = command.add_mutually_exclusive_group().add_argument
    option("--jobs", type=int, default=1, metavar="N", help="how many points to run at once")
    option("--scheduler", metavar="ADDRESS", help="run the points on this Dask cluster")

    purpose = "say what differed between two runs, and give each model's paired difference"
    option = add("compare", purpose, "compare").add_argument
    option("a", type=Path, metavar="A", help="a run's folder, such as outputs/06_dpp, or its --out")
    option("b", type=Path, metavar="B", help="another")
    option("--pair", nargs=2, metavar="MODEL", help="set one of A's models beside one of B's")
    option("--metric", metavar="NAME", help="show only this one")
    option("--out", type=Path, metavar="FILE", help="also write the table to this CSV file")

    add("build", "build the site from executed pages").add_argument(
        "--from", dest="runs", type=Path, metavar="DIR", help="use the runs in DIR, and build there"
    )
    option = add("new", "copy an editable book into a new folder").add_argument
    option("folder", type=Path, metavar="DIR")
    option("--student", action="store_true", help="only the notebooks, with checks for solutions")
    add("sample", "write the simulated boutique as a template for your own folder").add_argument(
        "folder", type=Path, metavar="DIR"
    )
    purpose = "say which chapters a shop's folder can run, and what is wrong in it"
    add("check", purpose, "check").add_argument("folder", type=Path, metavar="FOLDER")
    purpose = "read a shop's folder, and say what to ship on one page"
    option = with_parameters(add("report", purpose, "report"))
    option("folder", type=Path, metavar="FOLDER")
    out = Path("outputs/report")
    option("--out", type=Path, default=out, metavar="DIR", help=f"default: {out}")
    purpose = "execute a folder of students' notebooks, and say who passed which exercise"
    option = add("grade", purpose, "grade").add_argument
    option("folder", type=Path, metavar="DIR")
    option("--out", type=Path, metavar="FILE", help="also write the table to this CSV file")
    add("status", "check that the pairs agree and that no published page is out of date")
    purpose = "execute with a cold cache, and hold the metrics and verdicts to the published ones"
    add_executing("reproduce", purpose, "outputs/reproduce")
    return top


def main(argv: Sequence[str] | None = None) -> None:
    args = parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as tidily as for Ctrl-C
    # jsonschema imports this if it can. It takes seconds, to check formats that no notebook has.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        getattr(import_module(f"stylerec.book.runner.{args.module}"), args.command)(args)
    except (StyleRecError, OSError) as error:
        sys.exit(f"stylerec: {error}")
    except KeyboardInterrupt:
        sys.exit("stylerec: interrupted")
