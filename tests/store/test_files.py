import os

import pytest

from crowdbaro.store.files import replace_file


def test_what_root_writes_into_a_services_folder_is_the_services(tmp_path):
    if os.geteuid():
        pytest.skip("it needs root")
    os.chown(tmp_path, 10001, 10001)
    replace_file(path := tmp_path / "accounts.json", b"{}")
    assert (path.stat().st_uid, path.stat().st_mode & 0o777) == (10001, 0o600)
