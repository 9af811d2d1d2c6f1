"""The setup page alone, for a site file that doesn't exist yet."""

import logging
from collections.abc import Callable
from threading import Event

from crowdbaro.config.site import Site
from crowdbaro.pipeline.setup import build_rig
from crowdbaro.runtime.cameras import Watch
from crowdbaro.runtime.http import Listener, serving
from crowdbaro.runtime.site_editor import SiteEditor
from crowdbaro.runtime.site_file import SiteFile
from crowdbaro.web.access import Access
from crowdbaro.web.app import setup_app

log = logging.getLogger(__name__)


def set_up(file: SiteFile, listener: Listener, stop: Event) -> None:
    """Returns once the page has saved a site that can run, or on `stop`."""
    saved, editor = Event(), SiteEditor(file)

    def prepare(site: Site) -> Callable[[], None]:
        Watch(build_rig(site))
        return saved.set

    file.prepare = prepare
    try:
        with serving(setup_app(editor, Access(None)), listener) as page:
            log.info("Page: %s   Open it to set the site up.", page)
            while not (stop.is_set() or saved.wait(0.1)):
                pass
    finally:
        with file.lock:
            editor.close()
