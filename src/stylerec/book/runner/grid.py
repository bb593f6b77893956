"""The points of a sweep, and their way through joblib, on this machine or on a Dask cluster."""

import ast
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from itertools import product

from joblib import Parallel, ParallelBackendBase, delayed, parallel_config

from stylerec.book.runner.project import Chapter, Project
from stylerec.chapters import Settings, entries
from stylerec.chapters.points import Outcome, Point
from stylerec.errors import StyleRecError, check_name

MOST_POINTS = 1000
NOT_SWEPT = {
    "data": "Run a sweep on each.",
    "models": "Enter them all at once, with -p models.",
    **dict.fromkeys(
        ["n_seeds", "ks", "device", "query", "export_model", "output_dir"],
        "It does not change a model's validation score.",
    ),
}
DIED = "Its process died. It may have run out of memory."


def grid(
    project: Project,
    chapter: Chapter,
    preset: str,
    fixed: Mapping[str, str],
    over: Mapping[str, str],
) -> dict[Point, Settings]:
    """Each point's checked settings. A name such as `Mine.size` is an argument of a reader's class."""
    usual = chapter.values(project.settings([chapter], preset, fixed)[chapter])
    own, lists = entries.addresses(str(usual.get("models", ""))), {}
    for name, text in over.items():
        if name in fixed or name in NOT_SWEPT:
            reason = NOT_SWEPT.get(name, "It is also set with -p.")
            raise StyleRecError(f"A sweep cannot be over {name}. {reason}")
        words = [word.strip() for word in text.split(",")]
        if "." in name:
            check_name(name.partition(".")[0], [a.name for a in own], "class in -p models")
            lists[name] = [*dict.fromkeys(map(_literal, words))]
        else:
            check_name(name, chapter.parameters, "parameter")
            lists[name] = [*dict.fromkeys(map(chapter.parameters[name].convert, words))]
    if (size := math.prod(map(len, lists.values()))) > MOST_POINTS:
        raise StyleRecError(f"That grid has {size:,} points, and the limit is {MOST_POINTS:,}.")

    def settings_at(point: Point) -> Settings:
        values = dict(zip(over, point, strict=True))
        settings = Settings(**usual | {name: values[name] for name in over if "." not in name})
        for address in own:
            prefix = f"{address.name}."
            address.arguments.update(
                {
                    name.removeprefix(prefix): values[name]
                    for name in over
                    if name.startswith(prefix)
                }
            )
        return settings.but(models=",".join(map(str, own)))

    found = {point: settings_at(point) for point in product(*lists.values())}
    entries.entries(next(iter(found.values())))  # refuses an argument that her class does not take
    return found


def _literal(word: str) -> object:
    with suppress(SyntaxError, ValueError):
        if isinstance(value := ast.literal_eval(word), int | float | str | None):
            return value
    return word


def waves(points: Sequence[Point]) -> list[list[Point]]:
    """The first point, then those that differ from it in one name, then in two, and so on.

    A step that depends on only some of the names is then first needed by just one point of a wave. So
    no two workers compute it, and the later points find it in the cache.
    """
    found: dict[int, list[Point]] = {}
    for point in points:
        distance = sum(a != b for a, b in zip(point, points[0], strict=True))
        found.setdefault(distance, []).append(point)
    return [found[distance] for distance in sorted(found)]


class Cluster(ParallelBackendBase):
    """joblib's own Dask backend waits for ever if a task kills its worker, and on a cluster of one
    thread it runs the tasks in this process. This one hands them all to the scheduler."""

    supports_retrieve_callback = True

    def __init__(self, executor: Executor) -> None:
        super().__init__()
        self.executor = executor

    def effective_n_jobs(self, n_jobs: int) -> int:
        return MOST_POINTS

    def submit(self, func: Callable[[], object], callback: Callable[..., object]) -> Future[object]:
        future = self.executor.submit(func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future[object]) -> object:
        return future.result()


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[tuple[type[Exception], ...]]:
    """Set up joblib, and yield the errors that mean that a worker has died."""
    if jobs < 1:
        raise StyleRecError(f"--jobs must be 1 or more, not {jobs}.")
    if not scheduler:
        with parallel_config(n_jobs=jobs):
            yield (BrokenExecutor,)
        return
    try:
        from distributed import Client, KilledWorker
    except ModuleNotFoundError:
        raise StyleRecError("--scheduler needs Dask: pip install 'stylerec[dask]'") from None
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(scheduler, timeout=10))
            client.wait_for_workers(1, timeout=30)
        except (OSError, ValueError) as error:
            raise StyleRecError(
                f"No Dask scheduler with workers is at {scheduler}: {error}"
            ) from None
        stack.enter_context(parallel_config(Cluster(client.get_executor(pure=False))))
        yield (KilledWorker,)


def outcomes(
    work: Callable[[Settings], Outcome],
    points: Mapping[Point, Settings],
    deaths: tuple[type[Exception], ...],
) -> Iterator[tuple[Point, Outcome]]:
    """As they finish. A death takes its whole wave with it, so the rest are then tried one by one."""

    def labelled(point: Point, settings: Settings) -> tuple[Point, Outcome]:
        return point, work(settings)

    queue = waves(list(points))
    while queue:
        left = queue.pop(0)
        tasks = [delayed(labelled)(point, points[point]) for point in left]
        try:
            for point, outcome in Parallel(return_as="generator_unordered", batch_size=1)(tasks):
                left.remove(point)
                yield point, outcome
        except deaths:
            if len(tasks) == 1:
                yield left[0], Outcome(error=DIED)
            else:
                queue[:0] = [[point] for point in left]
