"""Runs one job as a child process of the window.

Events go to standard output as lines of JSON. The window writes ``STOP`` to standard input to end the job early and
keep its result, and ``BEGIN`` to a trainer on standby. Closing standard input ends the process at once, so it never
outlives the window.
"""

from __future__ import annotations

import importlib
import os
import sys
import threading
import traceback
from pathlib import Path

from pydantic import ValidationError

from capture_assistant.core.errors import CaptureAssistantError, TrainingError, cause, failed_path
from capture_assistant.project.project import Project
from capture_assistant.tasks.events import EVENTS, Event, Failed, Finished, ModelReady, Progress, Report
from capture_assistant.tasks.requests import (
    BEGIN,
    REQUESTS,
    STOP,
    AugmentationRequest,
    BanditRequest,
    ComparisonRequest,
    PreparationRequest,
    ReportRequest,
    Request,
)

_NICENESS = 10  # a station on the same computer gets the processor first
_LOWEST_PRIORITY = 19
# torch imports the last of these when it first makes an optimiser, which takes over a second.
_SLOW_IMPORTS = ("trainer.pipeline", "capture_assistant.model.onnx_engine", "torch._dynamo")


def run_job(file: Path, *, is_on_standby: bool = False) -> int:
    """Run the request in a job file, send its events, and return the exit status: 1 if it failed, and otherwise 0.

    On standby, the training libraries are imported first, and the file is read only once the window says to begin.
    """
    begin, stop = threading.Event(), threading.Event()
    request = None if is_on_standby else _read_request(file)
    is_unasked = isinstance(request, PreparationRequest)
    if sys.platform != "win32":
        os.nice(_LOWEST_PRIORITY if is_unasked else _NICENESS)
    if is_unasked:
        os.environ["HF_HUB_OFFLINE"] = "1"  # nothing is downloaded until the user trains
    pipe = _take_standard_input()
    threading.Thread(
        target=_listen_to_parent, args=(pipe, {BEGIN: begin, STOP: stop}), name="parent", daemon=True
    ).start()
    if request is None:
        for module in _SLOW_IMPORTS:
            importlib.import_module(module)
        begin.wait()
        request = _read_request(file)
    final_event = run_request(request, _send, stop)
    _send(final_event)
    return int(isinstance(final_event, Failed))


def _read_request(file: Path) -> Request:
    try:
        return REQUESTS.validate_json(file.read_bytes())
    except ValidationError as error:
        raise TrainingError(f"{file} is not a job file: {cause(error)}.") from error


def run_request(request: Request, report: Report, stop: threading.Event) -> Finished | Failed:
    """Run a request and return its final event. Any error becomes a ``Failed`` with a sentence for the user."""
    try:
        return _dispatch(request, report, stop)
    except CaptureAssistantError as error:
        return Failed(str(error))
    except OSError as error:
        return Failed(f"The trainer could not use {failed_path(error, 'a file')}: {cause(error)}.")
    except Exception as error:
        traceback.print_exc()
        # torch and ONNX Runtime raise errors of their own when memory runs out.
        if isinstance(error, MemoryError) or any(words in str(error) for words in ("out of memory", "llocate")):
            return Failed("The trainer ran out of memory; close other programs, or choose a smaller backbone.")
        return Failed(f"The trainer crashed with a {type(error).__name__}: {cause(error)}.")


def _dispatch(request: Request, report: Report, stop: threading.Event) -> Finished:
    report(Progress("Starting the trainer", 0, 1))  # the imports below take seconds
    if isinstance(request, ReportRequest):
        from trainer.report.run_report import write_report

        write_report(request, report)
        return Finished("The report is written.")
    from trainer.bandits.simulation import simulate_request
    from trainer.evaluation.monitor import TrainingMonitor

    monitor = TrainingMonitor(report, stop.is_set)
    if isinstance(request, BanditRequest):
        return Finished(simulate_request(request, monitor))
    from trainer.data.erasure import ErasureGuard
    from trainer.experiments.augmentation_sweep import sweep
    from trainer.experiments.run_comparison import compare
    from trainer.pipeline import train
    from trainer.preparation import prepare

    if isinstance(request, PreparationRequest):
        prepare(request.project, monitor)
        return Finished("The features are cached.")
    if isinstance(request, ComparisonRequest | AugmentationRequest):
        with Project(request.project) as project, ErasureGuard(project):
            return Finished(
                compare(request, monitor) if isinstance(request, ComparisonRequest) else sweep(request, monitor)
            )
    _, run = train(request.project, request.options, monitor, lambda _, run: report(ModelReady(run.id)))
    return Finished(
        "Stopped early, with the best model so far." if run.stopped_early else "Training has finished.", run.id
    )


def _send(event: Event) -> None:
    sys.stdout.buffer.write(b"\n" + EVENTS.dump_json(event) + b"\n")  # on its own line, whatever a library printed
    sys.stdout.buffer.flush()


def _take_standard_input() -> int:
    """Return a private descriptor for standard input, and point descriptor 0 at the null device.

    On Windows, a library that inspects standard input while it loads would otherwise block behind the listener's read.
    """
    private = os.dup(0)
    null = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)
    return private


def _listen_to_parent(pipe: int, signals: dict[str, threading.Event]) -> None:
    """Set the event of each line that the window writes, and end the process when the pipe closes.

    This reads a raw descriptor, because a thread blocked on a file object would hold its lock while Python shuts down.
    """
    while data := os.read(pipe, 256):
        for line, event in signals.items():
            if line.encode() in data:
                event.set()
    os._exit(1)
