"""Handing batches to Ray, and getting each one's result, or the news of its loss, once."""

import collections
import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

try:
    import ray
except ModuleNotFoundError as missing:
    missing.add_note("pip install 'strategy-runtime[ray]'")
    raise

T = TypeVar("T")
R = TypeVar("R")

_RETRY_OPTIONS = ("max_retries", "retry_exceptions")
_DEFAULT_RETRIES = 3
_LOSSES = (
    ray.exceptions.WorkerCrashedError,
    ray.exceptions.NodeDiedError,
    ray.exceptions.LocalRayletDiedError,
    ray.exceptions.ObjectLostError,
    ray.exceptions.OutOfMemoryError,
)
_FAILURES = (ray.exceptions.RayTaskError, *_LOSSES)


@dataclasses.dataclass
class _Submitted(Generic[T]):
    part: T
    pending: Any
    retries_left: int
    """Below zero, there is no limit."""


class _Stopped(NamedTuple):
    """A batch that raised part of the way through, with what it had done by then."""

    done: list[Any]
    error: Exception


def gathered(results: Iterable[Any]) -> Any:
    """A worker's results as a list. If it raises, those so far still reach the driver."""
    done: list[Any] = []
    try:
        for result in results:
            done.append(result)
    except Exception as error:
        if not done:
            raise
        return _Stopped(done, error)
    return done


@ray.remote
def _task(work: Callable[[Any], Any], batch: Any) -> Any:
    return work(batch)


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    if size < 1:
        raise ValueError("batch_size must be at least 1")
    stream = iter(items)
    return iter(lambda: list(itertools.islice(stream, size)), [])


def cpus() -> int:
    if not ray.is_initialized():
        raise RuntimeError("call ray.init() first, with the address of your cluster")
    return max(1, int(ray.cluster_resources().get("CPU", 1)))


def spread(
    work: Callable[[T], R],
    parts: Iterable[T],
    receive: Callable[[Any], R],
    *,
    repeatable: bool,
    remote: Mapping[str, Any],
) -> Generator[tuple[T, R | Exception], None, None]:
    """Each part in order, with what `receive` makes of its result, or with why that is lost."""
    if not repeatable and any(remote.get(name) for name in _RETRY_OPTIONS):
        raise ValueError("this work may write, so it is retried only with idempotent=True")
    # More than the cluster can run at once, so that an autoscaler sees demand.
    window = max(64, 4 * cpus())
    # With any other `max_retries`, Ray retries a task that it kills for memory without limit.
    task = _task.options(**{**remote, "max_retries": 0, "retry_exceptions": False})
    retries = remote.get("max_retries") if repeatable else 0
    retries = _DEFAULT_RETRIES if retries is None else retries
    retried = _retried_exceptions(remote.get("retry_exceptions"))
    shared, queue = ray.put(work), iter(parts)
    flying: collections.deque[_Submitted[T]] = collections.deque()

    def retry(submitted: _Submitted[T], result: Any) -> bool:
        raised = isinstance(result, ray.exceptions.RayTaskError)
        has_failed = isinstance(result.cause, retried) if raised else isinstance(result, _LOSSES)
        if not has_failed or submitted.retries_left == 0:
            return False
        submitted.retries_left -= 1
        submitted.pending = task.remote(shared, submitted.part)
        return True

    try:
        while True:
            for part in itertools.islice(queue, window - len(flying)):
                flying.append(_Submitted(part, task.remote(shared, part), retries))
            if not flying:
                return
            result = _collect(flying[0].pending)
            if retry(flying[0], result):
                # A node takes many tasks with it, and they need not wait for their turns.
                for other in itertools.islice(flying, 1, None):
                    if ray.wait([other.pending], timeout=0)[0]:
                        retry(other, _collect(other.pending))
                continue
            if isinstance(result, ray.exceptions.RayTaskError):
                raise result.cause from result
            part = flying.popleft().part
            if isinstance(result, _Stopped):
                receive(result.done)
                raise result.error
            yield part, result if isinstance(result, Exception) else receive(result)
    finally:
        # What may have written is waited for, so that its record is not lost.
        for submitted in flying:
            if repeatable:
                ray.cancel(submitted.pending)
            else:
                with contextlib.suppress(ray.exceptions.RayError):
                    result = ray.get(submitted.pending)
                    receive(result.done if isinstance(result, _Stopped) else result)


def _retried_exceptions(option: Any) -> tuple[type[Exception], ...]:
    return (Exception,) if option is True else tuple(option or ())


def _collect(pending: Any) -> Any:
    """A task's result, or what it raised, or why it was lost."""
    try:
        return ray.get(pending)
    except _FAILURES as failure:
        return failure
