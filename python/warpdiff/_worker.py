"""The process that the tool starts for a .py program. It imports the user's file, and then the engine calls targets."""

import contextlib
import faulthandler
import importlib
import importlib.util
import inspect
import json
import os
import random
import signal
import sys
import traceback
from pathlib import Path
from types import TracebackType

from warpdiff import _adapters, _engine, _targets

PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep

# A pool of threads would keep the process from forking, and cases are too small to gain from one.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS")

# An exception with one of these texts shows that a library wanted a real GPU, or lacks an operation on the host.
SIGNS_OF_NO_GPU = (
    "not linked with support for cuda",
    "without ATen_cuda",
    "Found no NVIDIA driver",
    "has no attribute '_cuda_",
    "device type for generator",
    "\" not implemented for '",
    "with arguments from the 'CPU' backend",
    "must be a CUDA tensor",
    "is_cuda() to be true",
    "cudaErrorInsufficientDriver",
    "cudaErrorNoDevice",
    "Error at driver init",
)
# So does one that is raised in these.
FOLDERS_THAT_NEED_GPU = ("/torch/cuda/", "/torch/accelerator/", "/numba/cuda/cudadrv/driver")


def import_program(path: Path) -> None:
    """Its own folder comes first on the path, as for a script. A file in a package is imported as part of that."""
    root, names = path.parent, [path.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, names = root.parent, [root.name, *names]
    sys.path.insert(0, str(root))
    sys.path.append(os.getcwd())
    sys.argv = [str(path)]
    if len(names) > 1:
        importlib.import_module(".".join(names))
        return
    name = path.stem if path.stem.isidentifier() and path.stem not in sys.modules else "warpdiff_program"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def frames_of(trace: TracebackType | None) -> list[tuple[str, int, str]]:
    """The innermost comes first."""
    frames = [(frame.f_code.co_filename, line or 0, frame.f_code.co_name) for frame, line in traceback.walk_tb(trace)]
    return [frame for frame in reversed(frames) if not frame[0].startswith((PACKAGE_FOLDER, "<frozen"))]


def message_of(failure: BaseException) -> str:
    """On one line. Triton's compiler gives the reason as the cause of an exception that shows only the source."""
    text = " ".join(str(failure).split())
    if failure.__cause__ is not None and type(failure).__name__ == "CompilationError":
        text = f"{text} {message_of(failure.__cause__)}"
    text = text if len(text) <= 600 else f"{text[:200]} ... {text[-400:]}"
    return text.encode(errors="backslashreplace").decode()


def describe_with_traceback(failure: BaseException) -> str:
    lines = [f"{type(failure).__name__}: {message_of(failure)}"]
    lines += [f"  in {function} at {file}:{line}" for file, line, function in frames_of(failure.__traceback__)[:16]]
    return "\n".join(lines)


def report(failure: BaseException) -> None:
    """An exception is a finding, unless it says that something is missing here which a machine with a GPU has."""
    if isinstance(failure, ImportError):
        _engine.refuse(f"a package is missing or broken: {describe_with_traceback(failure)}")
    frames = frames_of(failure.__traceback__)
    is_launchers_check = isinstance(failure, AssertionError | ValueError)
    has_sign = not is_launchers_check and any(sign in str(failure) for sign in SIGNS_OF_NO_GPU)
    if has_sign or (frames and any(folder in frames[0][0] for folder in FOLDERS_THAT_NEED_GPU)):
        _engine.refuse(f"unsupported, since arrays live on the host: {describe_with_traceback(failure)}")
    _engine.report_exception(type(failure).__name__, message_of(failure), frames)


class Worker:
    def __init__(self, program: Path) -> None:
        self.program = program
        self.bodies: dict[str, _targets.Body] = {}
        self.process_with_handlers = 0

    def load_targets(self, will_run_cases: bool) -> str | None:
        """Returns why it could not."""
        try:
            _adapters.install()
            from warpdiff import _case, _memory

            self.make_case, self.forget_memory = _case.Case, _memory.forget_case
            import_program(self.program)
            if not _targets.registered:
                return "it has no targets: put @warpdiff.target before a function"
            for target in _targets.registered:
                self.add(target)
            if will_run_cases:
                _adapters.prepare_for_cases()
        except _engine.Error as failure:
            return describe_with_traceback(failure).removeprefix("Error: ")
        except BaseException as failure:
            return f"importing it raised {describe_with_traceback(failure)}"
        return None

    def add(self, target: _targets.Target) -> None:
        if inspect.iscoroutinefunction(target.body) or inspect.isgeneratorfunction(target.body):
            _engine.refuse(f"the target {target.name} must be a plain function, without async or yield")
        try:
            inspect.signature(target.body).bind(None)
        except TypeError:
            _engine.refuse(f"the target {target.name} must take one argument, the warpdiff.Case")
        examples = [one if isinstance(one, str) else json.dumps(one) for one in target.examples]
        _engine.add_target(target.name, target.checks_only, examples)
        self.bodies[target.name] = target.body

    def run_target(self, name: str) -> bool:
        """Returns whether the case ran to its end."""
        if self.process_with_handlers != os.getpid():
            self.write_stack_at_signals()
        random.seed(0)  # a verdict must depend on the input alone
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(0)
        try:
            _adapters.begin_case()
            self.bodies[name](self.make_case())
            return True
        except _engine.CaseEnded:
            return False
        except BaseException as failure:
            with contextlib.suppress(_engine.CaseEnded):
                report(failure)
            return False
        finally:
            self.forget_memory()

    def write_stack_at_signals(self) -> None:
        """For a crash or a hang. These handlers go on to the engine's, which exist only once a case runs."""
        self.process_with_handlers = os.getpid()
        file = _engine.open_traceback_file()
        faulthandler.disable()
        faulthandler.enable(file, all_threads=False)
        faulthandler.register(_engine.probe_signal(), file, all_threads=False, chain=True)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is the engine's business, and no exception in a target
    for variable in THREAD_VARIABLES:
        os.environ[variable] = "1"
    program, *flags = sys.argv[1:]
    command = [sys.executable, *sys.orig_argv[1:-len(flags)]]
    worker = Worker(Path(program))
    try:
        _engine.serve(command, flags, PACKAGE_FOLDER, worker.load_targets, worker.run_target)
    except _engine.Error as failure:
        print(f"warpdiff: error: {failure}", file=sys.stderr)
        sys.exit(2)
