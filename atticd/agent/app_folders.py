"""Where the coding apps keep their files. A path may hold `${NAME:-default}`, and `${APPS}` is the system's."""

import os
import re
import sys
from pathlib import Path

CLAUDE = "${CLAUDE_CONFIG_DIR:-~/.claude}"
CODEX = "${CODEX_HOME:-~/.codex}"
GEMINI = "${GEMINI_CLI_HOME:-~}/.gemini"
COPILOT = "${COPILOT_HOME:-~/.copilot}"


def expand(path: str) -> Path:
    system = "~/Library/Application Support" if sys.platform == "darwin" else "${XDG_CONFIG_HOME:-~/.config}"
    path = path.replace("${APPS}", system)
    path = re.sub(r"\$\{(\w+):-(.*?)\}", lambda found: os.environ.get(found[1]) or found[2], path)
    return Path(path).expanduser().absolute()
