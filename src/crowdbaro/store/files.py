import os
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_data_path


def replace_file(path: Path, content: bytes) -> None:
    """All of it or none. A new file is for its owner alone, since it may hold passwords."""
    path = path.resolve()
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        partial = Path(file.name)
        try:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            if path.exists():
                partial.chmod(path.stat().st_mode)
            if sys.platform != "win32" and os.geteuid() == 0:  # else a service's own user couldn't read it
                owner = (path if path.exists() else path.parent).stat()
                os.chown(partial, owner.st_uid, owner.st_gid)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def data_folder(site: str, area: str | None = None) -> Path:
    """The usual place for what a service stores."""
    return user_data_path("crowdbaro") / site / (f"areas/{area}" if area else "")
