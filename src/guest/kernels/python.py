"""Runs cells of Python for paddock-guest, which starts it with a socket as its standard input.

Each request and each reply is one line of JSON on that socket. For a request that wants rich
results, lines with a plus before their JSON come first. Output goes straight to the
standard streams, so that subprocesses and C code are heard too. It runs on Python 3.8 and later.
"""

from __future__ import annotations

import sys

# A file in the workspace must not take the place of a module that we need.
sys.path[:] = [folder for folder in sys.path if folder]

import ast
import base64
import builtins
import contextlib
import functools
import importlib
import importlib.util
import io
import json
import linecache
import os
import random
import re
import signal
import threading
import traceback
import types
from typing import Any, Callable, Iterator

MAX_TEXT = 250_000
MAX_PICTURES = 10
MAX_PICTURE_BYTES = 3_750_000
MAX_ALL_PICTURE_BYTES = 12_000_000
MAX_OUTPUT_BYTES = 20_000_000

RICH_RESULTS_SOURCE = os.environ.pop("PADDOCK_RICH_RESULTS")
OWN_ID = os.getpid()
requests, replies = open(os.dup(0), "rb"), open(os.dup(0), "wb")


@functools.lru_cache(maxsize=None)
def rich_results() -> Any:
    module = types.ModuleType("paddock_rich_results")
    exec(RICH_RESULTS_SOURCE, module.__dict__)
    return module


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    came: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: came.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if came:
        signal.raise_signal(signal.SIGINT)


def as_json(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, ensure_ascii=False).encode(errors="replace") + b"\n"


def send_output(kind: str, **fields: Any) -> None:
    if os.getpid() != OWN_ID:
        return
    line = as_json({"kind": kind, **rich_results().plain_data(fields)})
    if len(line) > MAX_OUTPUT_BYTES:
        text = f"[A result of {len(line)} bytes was left out. Save it to a file.]"
        line = as_json({"kind": "display", "data": {"text/plain": text}})
    flush_streams()
    with uninterrupted():
        replies.write(b"+" + line)
        replies.flush()


def bounded(text: str) -> str:
    if len(text) <= MAX_TEXT:
        return text
    half = MAX_TEXT // 2
    return f"{text[:half]}\n[{len(text) - MAX_TEXT} characters omitted]\n{text[-half:]}"


class Reply:
    """What the cell that runs has given, besides its output."""

    def __init__(self, rich: bool = False) -> None:
        self.rich = rich
        self.result = ""
        self.error = ""
        self.images: list[dict[str, str]] = []
        self.picture_bytes = 0
        self.left_out = 0

    def show(self, kind: str, picture: bytes | str) -> None:
        data = base64.b64decode(picture) if isinstance(picture, str) else picture
        room = min(MAX_PICTURE_BYTES, MAX_ALL_PICTURE_BYTES - self.picture_bytes)
        if len(self.images) == MAX_PICTURES or len(data) > room:
            self.left_out += 1
            return
        self.picture_bytes += len(data)
        self.images.append({"mime_type": kind, "data": base64.b64encode(data).decode()})

    def take(self, forms: dict[str, Any]) -> str:
        """Shows a value if it has the form of a picture, and gives its text."""
        for kind in ("image/png", "image/jpeg"):
            if kind in forms:
                self.show(kind, forms[kind])
                break
        return str(forms.get("text/plain", ""))

    def give_value(self, forms: dict[str, Any]) -> None:
        if self.rich:
            send_output("value", data=forms)
        else:
            self.result = self.take(forms)

    def display(self, forms: dict[str, Any]) -> None:
        if self.rich:
            send_output("display", data=forms)
        else:
            print(self.take(forms))

    def fail(self, error: BaseException | None, text: str) -> None:
        self.error = text.strip()
        if self.rich:
            send_output(
                "error",
                name=type(error).__name__,
                value=str(error),
                traceback=bounded(self.error),
            )

    def line(self) -> bytes:
        fields = {
            "result": bounded(self.result),
            "error": bounded(self.error),
            "images": self.images,
            "left_out": self.left_out,
        }
        return as_json(fields)


reply = Reply()


def as_png(figure: Any) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", bbox_inches="tight")
    return picture.getvalue()


def show_figures(*_: Any, **__: Any) -> None:
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot is None:
        return
    for figure in map(pyplot.figure, pyplot.get_fignums()):
        try:
            if not (figure.get_axes() or figure.texts or figure.images):
                continue
            if reply.rich:
                forms = {"text/plain": repr(figure), "image/png": as_png(figure)}
                reply.display({**forms, **rich_results().further_forms(figure)})
            else:
                reply.show("image/png", as_png(figure))
        finally:
            pyplot.close(figure)


def prepare_pyplot(pyplot: Any) -> None:
    pyplot.switch_backend("agg")
    pyplot.show = show_figures
    rich_results().remember_boxes(pyplot.Axes)


def prepare_pillow(pillow: Any) -> None:
    save = pillow.Image.save

    @functools.wraps(save)
    def save_and_display(image: Any, fp: Any, *arguments: Any, **options: Any) -> None:
        save(image, fp, *arguments, **options)
        is_figure = sys._getframe(1).f_globals.get("__name__") == "matplotlib.image"
        if reply.rich and isinstance(fp, (str, os.PathLike)) and not is_figure:
            reply.display({"text/plain": repr(image), "image/png": image._repr_png_()})

    pillow.Image.save = save_and_display


def prepare_pandas(pandas: Any) -> None:
    pandas.options.display.width = 200
    pandas.options.display.max_columns = 50


class AfterImport:
    """Adjusts a module once the user has imported it, since we must not import it ourselves."""

    def __init__(self) -> None:
        self.waiting: dict[str, Callable[[Any], None]] = {
            "matplotlib.pyplot": prepare_pyplot,
            "pandas": prepare_pandas,
            "PIL.Image": prepare_pillow,
        }
        self.searching = False

    def find_spec(self, name: str, *_: Any) -> Any:
        if name not in self.waiting or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_prepare(module: types.ModuleType) -> None:
                execute(module)
                # It may be the user's own module of that name.
                with contextlib.suppress(AttributeError):
                    self.waiting[name](module)

            spec.loader.exec_module = execute_and_prepare
        return spec


class Randomness:
    """Lets a fork draw numbers of its own, from each generator that the user has not seeded."""

    def __init__(self) -> None:
        self.seeded = False
        self.seed = random.seed
        set_state = random.setstate

        def seed(a: Any = None, version: int = 2) -> None:
            self.seeded = a is not None
            self.seed(a, version)

        def setstate(state: Any) -> None:
            self.seeded = True
            set_state(state)

        random.seed, random.setstate = seed, setstate

    def diverge(self, variables: dict[str, Any]) -> None:
        if not self.seeded:
            self.seed()
        if "tempfile" in sys.modules:
            setattr(sys.modules["tempfile"], "_name_sequence", None)
        if "_ssl" in sys.modules:
            sys.modules["_ssl"].RAND_add(os.urandom(32), 32)
        numpy = sys.modules.get("numpy.random")
        if numpy is None:
            return
        own = [
            v.bit_generator for v in variables.values() if type(v) is numpy.Generator
        ]
        for bits in [numpy.mtrand._rand._bit_generator, *own]:
            # Only the system gives a seed this large. A seed in the old manner leaves none.
            entropy = getattr(bits._seed_seq, "entropy", None)
            if isinstance(entropy, int) and entropy.bit_length() > 96:
                bits.state = type(bits)().state


class Preparation:
    """Imports pandas for a template, and knows whether a later sandbox can do with that."""

    def __init__(self, context: Any) -> None:
        importlib.import_module("pandas")
        self.context = context
        self.modules = {name.partition(".")[0] for name in sys.modules}
        self.times = self.times_of_sources()

    @staticmethod
    def times_of_sources() -> dict[str, int]:
        """Of all that tells a new kernel which Python to be, and where its packages are."""
        logins = ["/etc/profile", "/etc/profile.d", "/etc/bash.bashrc"]
        logins += ["~/.profile", "~/.bash_profile", "~/.bashrc", "~/.local/lib"]
        times = {}
        for path in [*logins, *sys.path, *os.get_exec_path()]:
            with contextlib.suppress(OSError):
                times[path] = os.stat(os.path.expanduser(path)).st_mtime_ns
        return times

    def serves(self, request: dict[str, Any]) -> bool:
        own_modules = {re.sub(r"\.py$", "", name) for name in os.listdir()}
        return bool(
            re.search("pandas|numpy|matplotlib|seaborn|sklearn", request["code"])
            # Such a cell may mean to change what an import does.
            and not re.search(
                r"install|environ|%env|sys\.path|chdir|%cd", request["code"]
            )
            and request["context"] == self.context
            and self.times == self.times_of_sources()
            and not own_modules & self.modules
        )


def boot_id() -> str:
    """It is new in each copy of the sandbox."""
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as file:
        return file.read()
    return ""


class Awaiter:
    """Runs top-level `await` on one loop, which lasts from cell to cell."""

    def __init__(self) -> None:
        self.loop: Any = None

    def __call__(self, coroutine: Any) -> Any:
        import asyncio

        self.loop = self.loop or asyncio.new_event_loop()
        task = self.loop.create_task(coroutine)
        try:
            return self.loop.run_until_complete(task)
        except KeyboardInterrupt:
            task.cancel()
            with contextlib.suppress(BaseException):
                self.loop.run_until_complete(task)
            raise


class PlainPython:
    def __init__(self) -> None:
        sys.modules["__main__"] = self.module = types.ModuleType("__main__")
        self.variables = self.module.__dict__
        self.awaiter = Awaiter()
        self.count = 0

    def evaluate(self, node: Any, name: str, mode: str) -> Any:
        code = compile(
            node, name, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True
        )
        value = eval(code, self.variables)
        is_coroutine = code.co_flags & 0x80
        return self.awaiter(value) if is_coroutine else value

    def run(self, code: str) -> None:
        self.count += 1
        name = f"<cell {self.count}>"
        linecache.cache[name] = (len(code), None, code.splitlines(True), name)
        tree = ast.parse(code, name)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body.pop()
        self.evaluate(tree, name, "exec")
        if isinstance(last, ast.Expr):
            value = self.evaluate(ast.Expression(last.value), name, "eval")
            if value is not None:
                further = rich_results().further_forms(value) if reply.rich else {}
                reply.give_value({"text/plain": repr(value), **further})


class Interactive:
    def __init__(self) -> None:
        shells = importlib.import_module("IPython.core.interactiveshell")
        config = importlib.import_module("traitlets.config").Config()
        # Its database would be one file for all forks, with a thread that writes to it.
        config.HistoryManager.enabled = False
        config.InteractiveShell.update(
            colors="NoColor", xmode="Plain", display_page=True
        )
        self.shell = shell = shells.InteractiveShell.instance(config=config)
        self.variables = shell.user_ns

        def keep_error(_kind: Any, error: Any, lines: list[str]) -> None:
            reply.fail(error, shell.InteractiveTB.stb2text(lines))

        standard_forms = shell.display_formatter.format

        def forms_of(value: Any, include: Any = None, exclude: Any = None) -> Any:
            if not reply.rich:
                include = include or ["text/plain", "image/png", "image/jpeg"]
            forms, metadata = standard_forms(value, include, exclude)
            if reply.rich and forms:
                forms = {**rich_results().further_forms(value), **forms}
            return forms, metadata

        shell._showtraceback = keep_error
        shell.displayhook.write_output_prompt = lambda: None
        shell.displayhook.write_format_data = lambda forms, *_: reply.give_value(forms)
        shell.display_pub.publish = lambda data, *_, **__: reply.display(data)
        shell.display_formatter.format = forms_of
        shell.display_formatter.formatters["image/png"].for_type_by_name(
            "matplotlib.figure", "Figure", self.picture_of
        )
        shell.enable_matplotlib = lambda *_: (None, "agg")
        shell.push({"exit": sys.exit, "quit": sys.exit}, interactive=False)
        shell.system = self.system
        shell.loop_runner = Awaiter()

    def system(self, command: str) -> None:
        """Runs a !command. IPython's own way would swallow an interrupt."""
        line = self.shell.var_expand(command, depth=1)
        shell = os.environ.get("SHELL")
        call = importlib.import_module("subprocess").call
        self.variables["_exit_code"] = call(line, shell=True, executable=shell)

    @staticmethod
    def picture_of(figure: Any) -> bytes:
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot is not None:
            pyplot.close(figure)  # Or the end of the cell would show it again.
        return as_png(figure)

    def run(self, code: str) -> None:
        outcome = self.shell.run_cell(code, store_history=True)
        failure = outcome.error_before_exec or outcome.error_in_exec
        if failure is not None and not reply.error:
            reply.fail(failure, f"{type(failure).__name__}: {failure}")


def refuse_input(*_: Any) -> str:
    raise EOFError("nobody can type here: put the value in the code")


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    with contextlib.suppress(Exception):
        importlib.import_module("ctypes").pythonapi.fflush(None)


def run_cell(python: PlainPython | Interactive, code: str) -> None:
    try:
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            python.run(code)
            show_figures()
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename == "<string>":
            frames = frames.tb_next
        reply.fail(
            error, "".join(traceback.format_exception(type(error), error, frames))
        )


@contextlib.contextmanager
def variables_for_one_cell(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    yield
    for name, value in before.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def serve() -> None:
    global reply
    del os.environ["PADDOCK_KERNEL"]
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    builtins.input = refuse_input
    sys.meta_path.insert(0, AfterImport())
    randomness = Randomness()
    python: PlainPython | Interactive
    python = Interactive() if importlib.util.find_spec("IPython") else PlainPython()
    sys.path.insert(0, "")

    replies.write(b"%d\n" % os.getpgrp())
    replies.flush()
    copy = (os.environ.get("PADDOCK_SANDBOX_ID"), boot_id())
    preparation = None
    is_unused = False
    sandbox_env: dict[str, str] = {}
    for line in requests:
        request = json.loads(line)
        if preparation is not None and not preparation.serves(request):
            replies.write(b"declined\n")
            replies.flush()
            continue
        if copy != (request["sandbox_id"], boot_id()):
            copy = (request["sandbox_id"], boot_id())
            os.environ["PADDOCK_SANDBOX_ID"] = request["sandbox_id"]
            os.environ["PADDOCK_SANDBOX"] = request["sandbox_name"]

            with contextlib.suppress(Exception):
                randomness.diverge(python.variables)
        os.environ.update(request["sandbox_env"].items() - sandbox_env.items())
        sandbox_env = request["sandbox_env"]
        reply = Reply("rich" in request)
        if "prepare" in request:
            is_unused = True
            rich_results()
            if request["prepare"] == "pandas":
                preparation = Preparation(request["context"])
        else:
            if is_unused and os.path.isdir(request.get("cwd", "")):
                os.chdir(request["cwd"])
            preparation, is_unused = None, False
            with variables_for_one_cell(request.get("env", {})):
                run_cell(python, request["code"])
        reply.rich = False  # A thread that goes on has nobody to show things to.
        flush_streams()
        if os.getpid() != OWN_ID:
            os._exit(0)  # The cell forked, and this is the child.
        replies.write(reply.line())
        replies.flush()


serve()
