"""What mkdocs adds to docs/: the README, the API reference, the scripts that pages link to, and the menu."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
README = ROOT / "README.md"
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


class ExamplesAsCode(griffe.Extension):
    """griffe takes `>>>` for code only under the heading "Examples", in the plural."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            text = re.sub(r"(?m)^Example:$", "Examples:", obj.docstring.value)
            obj.docstring.value = re.sub(r"(?m)^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", text)


def entry(module: griffe.Module, name: str) -> str:
    """One exported name's part of the reference, or nothing if it is another library's."""
    try:
        _ = module[name].docstring
    except (KeyError, griffe.AliasResolutionError):  # griffe also misses names that are bound in a tuple
        return "" if name in module.imports and "clustergym" not in module.imports[name] else f"## `{name}`"
    return f"::: {module.path}.{name}\n    options: {{show_if_no_docstring: true}}"


def reference_pages(manual: str) -> Iterator[tuple[str, str]]:
    """A page for each module that has an `__all__`, or that the manual names."""
    named = set(re.findall(r"\bclustergym(?:\.\w+)+", manual))
    named |= {name.rpartition(".")[0] for name in named}
    waiting = [griffe.load("clustergym", search_paths=[ROOT])]
    for module in waiting:
        waiting += [member for member in module.members.values() if not member.is_alias and member.is_module]
        if module.exports is None and module.path not in named:
            continue
        own = [text for name in module.exports or [] if (text := entry(module, str(name)))]
        whole = f"::: {module.path}\n    options: {{show_root_heading: false, show_submodules: true}}"
        parts = [module.docstring.value, *own] if own else [whole]
        yield f"reference/{module.path}.md", "\n\n".join([f"# {module.path}", *parts])


def address(path: Path) -> str:
    """Where a file of the repository is on the site. A folder stands for its first page."""
    if path == README:
        return "index.md"
    if path.is_dir():
        path = min(path.glob("*.md"), default=path)
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"source/{path.relative_to(ROOT).as_posix()}.md"


def menu(files: Files) -> list[str | dict[str, list[str]]]:
    """The pages in the order of the README's table, then any others, then a section for each folder."""
    table = README.read_text("utf-8").partition("\n## Manual")[2]
    order = ["index.md", *(link.removeprefix("docs/") for link in LINK.findall(table))]
    folders: dict[str, list[str]] = {}
    for uri in sorted((file.src_uri for file in files.documentation_pages()), key=lambda uri: uri[:-3]):
        folders.setdefault(uri.rpartition("/")[0], []).append(uri)
    pages = sorted(folders.pop(""), key=lambda uri: order.index(uri) if uri in order else len(order))
    return [*pages, *({folder.capitalize(): uris} for folder, uris in folders.items())]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    texts = {page: page.read_text("utf-8") for page in [README, *DOCS.rglob("*.md")]}
    for uri, content in [("index.md", texts[README]), *reference_pages("\n".join(texts.values()))]:
        files.append(File.generated(config, uri, content=content))
    config.nav = menu(files)
    linked = {(page.parent / link).resolve() for page, text in texts.items() for link in LINK.findall(text)}
    for path in linked:
        if path.is_file() and address(path).startswith("source/"):
            content = f"# {path.name}\n\n````{path.suffix[1:]}\n{path.read_text('utf-8')}````\n"
            files.append(
                File.generated(config, address(path), content=content, inclusion=InclusionLevel.NOT_IN_NAV)
            )
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Links are written for the repository, and are turned into the site's."""
    uri = Path(page.file.src_uri)
    if uri.parts[0] in ("reference", "source"):
        return markdown
    folder = ROOT if page.file.src_uri == "index.md" else DOCS / uri.parent
    return LINK.sub(lambda link: os.path.relpath(address((folder / link[0]).resolve()), uri.parent), markdown)
