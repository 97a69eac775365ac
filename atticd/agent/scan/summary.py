"""Puts what the manifests say into a few short lines."""

from collections.abc import Iterable

from atticd.agent import limits
from atticd.agent.scan.ecosystems import READERS
from atticd.agent.scan.project import Finding, Project
from atticd.agent.scan.survey import Survey

Found = list[tuple[str, Finding]]  # with its folder, shallowest first


def summarise(survey: Survey) -> str:
    problems: list[str] = []
    projects = [Project(survey, folder, problems) for folder in survey.manifests]
    found = [
        (project.folder, finding) for project in projects for read in READERS for finding in read(project)
    ]
    findings = [finding for _, finding in found]
    languages = [finding.language for finding in findings if finding.language]
    lines = {
        "Languages": _listed(languages or [name for name, _ in survey.sources.most_common(3)]),
        "Frameworks": _listed(name for finding in findings for name in finding.frameworks),
        "Package manager": _listed(finding.manager for finding in findings if finding.manager),
        **{
            purpose.title(): _listed(_commands(found, purpose), "; ")
            for purpose in ("test", "build", "lint", "run")
        },
        "Tools": _listed(name for finding in findings for name in finding.tools),
        "Layout": _listed(f"{name}/" for name in survey.top_folders),
        "Projects": _listed(_projects(found), complete=survey.complete),
        "Not read": _listed(problems),
    }
    return "\n".join(f"{label}: {text}" for label, text in lines.items() if text)


def _commands(found: Found, purpose: str) -> Iterable[str]:
    """The top's commands, then those of projects that no command of their kind, further up, covers."""
    covered: set[tuple[str, str | None]] = set()
    folders: dict[str, list[str]] = {}
    for folder, finding in found:
        command = getattr(finding, purpose)
        kind = finding.manager or finding.language
        if command and not any(folder.startswith(above) and kind == other for above, other in covered):
            folders.setdefault(command, []).append(folder)
            if kind or not folder:
                covered.add((folder, kind))
    for command, (first, *others) in folders.items():
        more = f" and {others[0]}" if len(others) == 1 else f" and {len(others)} more" if others else ""
        yield f"{command} (in {first}{more})" if first else command


def _projects(found: Found) -> Iterable[str]:
    titles: dict[str, str] = {}
    for folder, finding in found:
        if folder and finding.language:
            titles.setdefault(folder, next(iter(finding.frameworks), finding.language))
    return (f"{folder} ({title})" for folder, title in titles.items())


def _listed(items: Iterable[str], separator: str = ", ", complete: bool = True) -> str:
    """As many as fit on a line. A folder's name may hold anything, so only what prints is kept."""
    unique = list(dict.fromkeys(items))
    shown: list[str] = []
    for item in unique:
        printable = "".join(character if character.isprintable() else "?" for character in item)
        if len(separator.join([*shown, printable]).encode()) <= limits.SCAN_LINE_BYTES_MAX:
            shown.append(printable)
        elif shown:
            break
    if left_out := len(unique) - len(shown):
        shown.append(f"and {'' if complete else 'at least '}{left_out} more")
    return separator.join(shown)
