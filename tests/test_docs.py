"""Run the examples of the manual: each page's blocks in order, in one empty folder.

A `python` block stands on what its page has done. A `py` block may also use the `VARIABLES`. In any
other block, each line that starts with `hierseg` or `$ hierseg` is run.
"""

import glob
import inspect
import pkgutil
import re
import shlex
import tomllib

import pytest
from click.testing import CliRunner

import hierseg
from hierseg.cli import main
from manual_files import FILES, VARIABLES
from shared_data import PROJECT
from walkthrough_scenes import check_outcomes

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
MAX_WORDS = 17_000

# What lies outside the test's folder and process is brought inside.
LOCAL = {
    r"\$HIERSEG_DATA/|/shared/": "",
    r'"tcp://[^"]*"': "processes=False, dashboard_address=None",
    r"segment ortho\.tif": r"\g<0> --tile-size 512",  # the stand-in is too small to need tiles
}


def blocks(page):
    text = page.read_text("utf-8")
    for pattern, local in LOCAL.items():
        text = re.sub(pattern, local, text)
    return BLOCK.findall(text)


def mentions(code, name):
    return re.search(rf"(?<![\w/]){re.escape(name)}", code)


def commands(language, code):
    for line in code.replace("\\\n", " ").splitlines():
        is_command = language == "sh" or line.startswith(("$ ", "hierseg "))
        if is_command and (words := shlex.split(line.removeprefix("$ "), comments=True)):
            yield words


def run(words):
    match words:
        case ["hierseg", *arguments]:
            expanded = [path for word in arguments for path in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
            outcome = CliRunner().invoke(main, expanded, catch_exceptions=False)
            assert outcome.exit_code == 0, f"{shlex.join(words)}\n{outcome.output}"
        # The rest would install, open a window or take minutes, so only their names are checked.
        case ["make", *targets]:
            rules = re.findall(r"^([\w-]+):", (PROJECT / "Makefile").read_text(), re.MULTILINE)
            assert set(targets) <= set(rules)
        case ["pip", "install", target, *_]:
            project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
            extras = re.findall(r"[\w-]+", target.partition("[")[2])
            assert set(extras) <= set(project["optional-dependencies"])
        case ["python", "-m", module, *_]:
            path = PROJECT.joinpath("python", *module.split("."))
            assert path.with_suffix(".py").is_file() or (path / "__main__.py").is_file()
        case ["python", script, *_]:
            assert (PROJECT / script).is_file()
        case _:
            assert words[0] == "napari", f"cannot check {shlex.join(words)}"


def shorten_training(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("hierseg.training.adapt.teacher._MAX_STEPS", 2)
    monkeypatch.setattr("hierseg.training.merging._STEPS", 10)
    monkeypatch.setattr("hierseg.training.gpb._STEPS", 1)
    monkeypatch.setattr("hierseg.training.gpb._LINE_STEPS", ())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    all_code = "".join(code for _, code in blocks(page))
    if re.search(r"hierseg[ .]train\b", all_code):
        shorten_training(monkeypatch)
    if "photo-large" in all_code:
        pytest.importorskip("torch")
    for name, make in FILES.items():
        if mentions(all_code, name):
            make(name)
    # The `py` blocks see the names of the `python` blocks, but do not change them.
    names = {"python": {"__name__": "example"}, "py": {}}
    for number, (language, code) in enumerate(blocks(page), 1):
        if language == "py":
            stand_ins = {name: make() for name, make in VARIABLES.items() if mentions(code, name)}
            names["py"] = names["python"] | stand_ins | names["py"]
        if language in names:
            exec(compile(code, f"{page.name}, block {number}", "exec"), names[language])
        else:
            for words in commands(language, code):
                run(words)
    if page.name == "objects.md":
        check_outcomes()


def test_the_manual_is_short():
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES) < MAX_WORDS


def test_the_api_reference_lists_the_public_names():
    reference = (PROJECT / "docs" / "api.md").read_text("utf-8")
    entries = {name: pkgutil.resolve_name(name) for name in re.findall(r"::: (\S+)", reference)}
    public = {f"hierseg.{name}" for name in hierseg.__all__}
    assert public <= entries.keys()
    assert all(inspect.ismodule(entries[name]) for name in entries.keys() - public)


def test_the_manual_names_every_command():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in main.list_commands(None) if f"hierseg {name}" not in manual] == []


def test_the_readme_links_to_every_page_and_to_headings_that_exist():
    """mkdocs checks the links of the other pages."""
    links = re.findall(r"\((docs/[\w-]+\.md)(?:#([\w-]+))?\)", PAGES[0].read_text("utf-8"))
    assert {PROJECT / path for path, _ in links} == set(PAGES[1:])
    for path, anchor in links:
        headings = re.findall(r"^#+ (.+)", (PROJECT / path).read_text("utf-8"), re.MULTILINE)
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]
