import gzip

import numpy as np
import pytest

from crowdbaro.core.errors import InputError
from crowdbaro.pipeline.trajectories import analyse_trajectories
from crowdbaro.pipeline.trajectory_file import Trajectories, read_trajectories
from tests.support.timeline import lattice, make_site

HEADER = "# framerate: 25 fps\n# id frame x/m y/m\n"
ROWS = "1 0 1.5 2\n1 5 1.6 2\n2 5 3 4.25\n"


def read(folder, text, **options):
    (path := folder / "people.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_trajectories(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ROWS,
        "\ufeff" + (HEADER + "\n" + ROWS + "\n").replace("\n", "\r\n"),
        "# PeTrack project\n# FrameRate: 25.00\n# id frame x/cm y/cm z/cm\n"
        "2\t5\t300\t425\t176\n1\t0\t150\t200\t180\n1\t5\t160\t200\t180\n",
        "Gate 3;;;\nframerate: 25;;;\nID;Frame;X [m];Y [m]\n1;0;1,5;2\n;;;\n1;5;1,6;2\n2;5;3;4,25\n",
        '# framerate: 25\n"frame","id","y (m)","x (m)"\n0,1,2,1.5\n5,1,2,1.6\n5,2,4.25,3\n',
        HEADER + ROWS.replace(".", ","),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    tracks = read(tmp_path, text)
    assert (tracks.person.tolist(), tracks.t_s.tolist()) == ([1, 1, 2], [0, 0.2, 0.2])
    assert tracks.world == pytest.approx(np.array([[1.5, 2], [1.6, 2], [3, 4.25]]))


def test_gzip_and_options_in_place_of_a_header(tmp_path):
    (path := tmp_path / "people.txt.gz").write_bytes(gzip.compress(ROWS.encode()))
    tracks = read_trajectories(path, fps=10, unit="cm")
    assert (tracks.t_s[1], tracks.world[0, 0]) == (0.5, 0.015)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"people\.txt\.gz: Compressed file ended"):
        read_trajectories(path, fps=10, unit="cm")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROWS, "no frame rate"),
        ("# framerate: 25\n" + ROWS, "no unit"),
        (HEADER, "no rows"),
        (HEADER + ROWS + "3 5 oops 1\n", "line 6: expected numbers"),
        (HEADER + ROWS + "3 5 nan 1\n", "line 6: expected numbers"),
        (HEADER + ROWS + "2 5 3 4\n", "person 2 is in frame 5 twice"),
        (HEADER + "1 0.04 1 1\n", "whole id and frame"),
        (HEADER + "1 0 150 200\n1 1 154 200\n", "100 m/s; is the unit really m"),
        (HEADER + "1 0 1 1\n2 99999999999 1 1\n", "seven days"),
        (HEADER + "1" * 5000, "limit of 4096 characters"),
        ((HEADER + ROWS).encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_says_why(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"people\.txt: .*{message}"):
        read(tmp_path, text)


def test_a_swaying_crowd_has_the_pressure_that_the_definition_gives():
    rest, times_s, amplitude_m, rate = lattice(0.5), np.arange(250) / 25, 0.05, 2 * np.pi / 2.5
    person, t_s = (grid.ravel() for grid in np.meshgrid(np.arange(len(rest)), times_s, indexing="ij"))
    world = rest[person] + np.outer(amplitude_m * np.sin(rate * t_s), [1, 0])
    reading = list(analyse_trajectories(make_site(), Trajectories(person, t_s, world))[1])[40].readings[0]
    speed = 2 * amplitude_m * np.sin(rate * 0.2) / 0.4
    assert (reading.t_s, reading.count) == (8, 256)
    assert (reading.density_max, reading.pressure_max) == pytest.approx((4, 4 * speed**2 / 2), rel=0.02)


def test_people_coming_and_going_leave_pressure_known():
    tracks = Trajectories(np.array([1, 1, 2, 2]), np.array([0, 1, 12, 13.0]), np.full((4, 2), 4.0))
    readings = [tick.readings[0] for tick in analyse_trajectories(make_site(), tracks)[1]]
    assert {reading.pressure_max for reading in readings[25:-1]} == {0}
    assert [readings[step].count for step in (0, 30, 60)] == [1, 0, 1]


def test_trajectories_that_miss_every_zone_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"zones: nobody enters any; the trajectories span x 150\.0"):
        analyse_trajectories(make_site(), read(tmp_path, HEADER + "1 0 150 200\n"))
