"""Loads every tool from the operator's files."""

import graphlib
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from connector.settings import Settings
from connector.tools.definition.building import build_tool
from connector.tools.definition.documents import Document, read_document
from connector.tools.definition.errors import DefinitionError, KeyPath, Mistake, suggestion
from connector.tools.definition.functions import build_function_tool, tool_name
from connector.tools.definition.modules import marked_functions
from connector.tools.tool import Origin, Tool

SUFFIXES = (".yaml", ".yml", ".json", ".py")
LAYOUT = "Start the file with `tools:`, and put each tool under its name, indented."


@dataclass(frozen=True, slots=True)
class _Written:
    """A tool as a file has it, not yet built."""

    name: str
    file: str
    line: Callable[[KeyPath], int]
    build: Callable[[], Tool]
    warnings: tuple[Mistake, ...] = ()  # About how the file is typed.

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line(())}"

    def mistake(self, path: KeyPath, message: str) -> Mistake:
        return Mistake(path, message, self.name, self.file, self.line(path))


def load_tools(settings: Settings) -> dict[str, Tool]:
    """Raises DefinitionError with the mistakes of every file."""
    finder = _Finder(settings)
    mistakes = finder.mistakes
    written: dict[str, _Written] = {}
    tools = {}
    for each in finder.written():
        if first := written.get(each.name):
            mistakes.append(each.mistake((), f"It is also at {first.location}. Rename one."))
            continue
        written[each.name] = each
        try:
            tool = each.build()
            slips = (each.mistake(found.path, found.message) for found in tool.warnings)
            warnings = (*each.warnings, *slips)
            tools[each.name] = replace(tool, location=each.location, warnings=warnings)
        except DefinitionError as error:
            mistakes += [each.mistake(found.path, found.message) for found in error.mistakes]
    if finder.complete:
        mistakes += _prerequisite_mistakes(tools, written)
    if mistakes:
        raise DefinitionError(sorted(mistakes, key=lambda m: (m.file or "", m.line or 0)))
    return tools


@dataclass
class _Finder:
    settings: Settings
    mistakes: list[Mistake] = field(default_factory=list)
    complete: bool = True  # False when a file could not be read, so its tools are not known.
    _modules: frozenset[str] = field(default_factory=lambda: frozenset(sys.modules))
    _functions: set[tuple[str, int, str]] = field(default_factory=set)

    def written(self) -> Iterator[_Written]:
        files = {
            file.resolve(): file for path in self.settings.tool_paths for file in self._files(path)
        }
        for file in files.values():
            try:
                if file.suffix.lower() == ".py":
                    yield from self._in_module(file)
                else:
                    yield from self._in_document(read_document(file))
            except DefinitionError as error:
                self.mistakes += error.mistakes
                self.complete = False

    def _files(self, path: Path) -> list[Path]:
        try:
            if path.is_dir():
                visible = (each for each in path.iterdir() if not each.name.startswith((".", "_")))
                return sorted(e for e in visible if e.suffix.lower() in SUFFIXES and not e.is_dir())
            if path.exists() and path.suffix.lower() in SUFFIXES:
                return [path]
            if not path.exists() and self.settings.tool_paths == Settings().tool_paths:
                return []
            problem = "There is no such file or folder. Check CONNECTOR_TOOLS."
            if path.exists():
                problem = f"A tool file's name ends in one of: {', '.join(SUFFIXES)}."
        except OSError as error:
            problem = f"This cannot be opened: {error.strerror}."
        self.mistakes.append(Mistake((), problem, file=str(path)))
        self.complete = False
        return []

    def _in_document(self, document: Document) -> Iterator[_Written]:
        self.mistakes += document.mistakes
        data = {} if document.data is None else document.data
        if not isinstance(data, dict) or not isinstance(data.get("tools") or {}, dict):
            line = document.line(("tools",))
            raise DefinitionError([Mistake((), LAYOUT, file=document.file, line=line)])
        for key in data:
            if key != "tools" and not key.startswith(("x-", "$")):
                message = f"Unknown key. {suggestion(key, ['tools'], otherwise=LAYOUT)}"
                line = document.line((key,))
                self.mistakes.append(Mistake((key,), message, file=document.file, line=line))
        tools = data.get("tools") or {}
        warnings = defaultdict(list)
        for warning in document.warnings:  # One outside any tool, on an anchor, goes to the first.
            warnings[warning.tool or next(iter(tools), None)].append(warning)
        for name, source in tools.items():
            build = partial(build_tool, name, source, origin=Origin.FILE, settings=self.settings)
            line_of = partial(_line_in, document, name)
            yield _Written(name, document.file, line_of, build, tuple(warnings[name]))

    def _in_module(self, file: Path) -> Iterator[_Written]:
        for function in marked_functions(file, self._modules):
            code = getattr(inspect.unwrap(function), "__code__", None)
            source, line = (code.co_filename, code.co_firstlineno) if code else (str(file), 1)
            name = tool_name(function)
            if (source, line, name) in self._functions:
                continue  # One file imported it from another.
            self._functions.add((source, line, name))
            shown = file.with_name(Path(source).name)
            yield _Written(
                name,
                str(shown) if shown.resolve() == Path(source) else source,
                partial(_same_line, line),
                partial(build_function_tool, function, self.settings),
            )


def _line_in(document: Document, name: str, path: KeyPath) -> int:
    return document.line(("tools", name, *path))


def _same_line(line: int, path: KeyPath) -> int:
    return line


def _prerequisite_mistakes(
    tools: Mapping[str, Tool], written: Mapping[str, _Written]
) -> Iterator[Mistake]:
    for name, tool in tools.items():
        for index, needed in enumerate(tool.prerequisites):
            if needed not in written:
                mend = suggestion(needed, written, otherwise="Name a tool from a file.")
                message = f"There is no tool {needed!r}. {mend}"
                yield written[name].mistake(("prerequisites", index), message)
    try:
        graphlib.TopologicalSorter({n: tool.prerequisites for n, tool in tools.items()}).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        message = (
            f"These wait for each other, so none could run: {' -> '.join(circle)}. Remove one."
        )
        yield written[circle[0]].mistake(("prerequisites",), message)
