"""The command that divides a site into areas."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def areas(
    site: Annotated[Path, Argument(help="The site file.")],
    cameras: Annotated[int, Option(min=1, help="The most that one machine should get; `bench` says.")] = 8,
    write: Annotated[bool, Option("--write", help="Save the areas in the site file.")] = False,
) -> None:
    """Divide a site into areas, one for each machine. Cameras that share ground stay together."""
    import tomlkit

    from crowdbaro.config.site import Site
    from crowdbaro.config.text import read_text
    from crowdbaro.config.toml import MAX_BYTES
    from crowdbaro.pipeline.division import divided
    from crowdbaro.store.files import replace_file

    text = read_text(site, MAX_BYTES, newline="")
    whole = Site.parse(text, site, in_progress=True)
    found = divided(whole, cameras)
    for name, area in found.items():
        over = f", past {cameras} as they share ground or were together" * (len(area.cameras) > cameras)
        print(
            f"{name}: {len(area.cameras)} camera{'s' * (len(area.cameras) != 1)}{over}; zones {', '.join(area.zones)}"
        )
    if not write:
        return print("Nothing was saved; --write does that.")
    document = tomlkit.parse(text)
    tables = document.setdefault("areas", tomlkit.table(is_super_table=True))
    for name in whole.areas.keys() - found.keys():
        del tables[name]
    for name, area in found.items():
        if name not in whole.areas:
            tables[name] = area.model_dump(exclude_defaults=True)
        for key, value in area:
            if value != getattr(whole.areas.get(name, area), key):
                tables[name][key] = value
    Site.parse(text := tomlkit.dumps(document), site)
    replace_file(site, text.encode())
    return print(f"Saved in {site}")
