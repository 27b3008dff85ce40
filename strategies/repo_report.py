"""Writes a Markdown report on a git repository, read through mcp-server-git:

    strategy run strategies/repo_report.py --mcp strategies/servers.json \\
        --allow 'git.*' --dir-rw out::/out

The input is optional: {"repo": "PATH", "commits": 100}.
"""

import asyncio
import re
from collections import Counter
from pathlib import Path

REPORT = Path("/out/report.md")
# The log is text. A line of a commit's message may start with "Commit: " too.
COMMIT = re.compile(
    r"^Commit: (?P<id>.{7}).*\nAuthor: (?P<author>.*)\nDate: (?P<day>.{10}).*\n"
    r"Message: (?P<subject>.*)",
    re.MULTILINE,
)


def find_repository() -> str:
    """Every tool of the server wants the repository's path, and none lists it.

    So look upwards from the server's working directory, as git does. A server that was started with
    `--repository` refuses any other place, and names its repository when it does.
    """
    for depth in range(16):
        path = "." + "/.." * depth
        try:
            tool("git.git_status", repo_path=path)
            return path
        except ToolError as error:
            if error.kind != "failed":
                raise
            if named := re.search("outside the allowed repository '(.*)'$", error.message):
                return named[1]
    raise RuntimeError("""found no git repository: name one with --input '{"repo": "PATH"}'""")


def plain(text: str) -> str:
    """Whoever wrote a commit chose its text, which must not become a link, an image or a cell."""
    return re.sub(r"[\\`*_\[\]<>|]", r"\\\g<0>", text)


def row(*cells: object) -> str:
    return "| " + " | ".join(plain(str(cell)) for cell in cells) + " |"


given = input or {}
repo = given.get("repo") or find_repository()
log, listed, status = await asyncio.gather(
    tools.git.git_log(repo_path=repo, max_count=given.get("commits", 100)),
    tools.git.git_branch(repo_path=repo, branch_type="local"),
    tools.git.git_status(repo_path=repo),
)
commits = list(COMMIT.finditer(log))
authors = dict(Counter(commit["author"] for commit in commits).most_common())
branches = [line[2:] for line in listed.splitlines()]

lines = [
    f"# Repository report\n\nFrom the last {len(commits)} commits.",
    "\n## Authors\n\n| Author | Commits |\n|---|--:|",
    *(row(name, count) for name, count in authors.items()),
    "\n## Latest commits\n\n| Commit | Date | Subject |\n|---|---|---|",
    *(row(commit["id"], commit["day"], commit["subject"]) for commit in commits[:10]),
    "\n## Branches\n",
    *(f"- {plain(branch)}" for branch in branches),
    "\n## Working tree\n",
    *(f"    {line}" for line in status.splitlines()[1:]),
]
REPORT.write_text("\n".join(lines) + "\n")

metric("commits", len(commits))
{"report": str(REPORT), "commits": len(commits), "authors": authors, "branches": branches}
