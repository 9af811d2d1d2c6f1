"""What a camera's `source` string means."""

import re
from typing import Literal
from urllib.parse import quote

SourceKind = Literal["url", "device", "pipeline", "file"]
USER = re.compile(r"://[^\s:/@]+(?=@)")


def source_kind(source: str) -> SourceKind:
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", source):
        return "url"
    if source.startswith(("/dev/video", "/dev/v4l/")):
        return "device"
    if re.match(r"\s*[a-z0-9_]+(\s+[\w:-]+=|\s*!\s)", source):
        return "pipeline"
    return "file"


def with_password(source: str, password: str | None) -> str:
    """It goes after the user of each URL that has a user and no password."""
    return USER.sub(lambda found: f"{found[0]}:{quote(password, safe='')}", source) if password else source


def redacted(text: str) -> str:
    """`text` without the credentials that URLs and pipelines carry."""
    text = re.sub(r"(?<=://).*@", "***@", text)
    text = re.sub(r"(://[^\s?]*\?)[^\s\"']*", r"\1***", text)
    return re.sub(r"""(?i)([\w-]*(?:pw|pwd|pass\w*|token|secret)\s*=\s*)("[^"]*"|'[^']*'|\S+)""", r"\1***", text)
