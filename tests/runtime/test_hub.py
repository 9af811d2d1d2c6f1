"""Three areas, a hub and Mosquitto as processes, each killed in turn."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from crowdbaro.alerts.silence import SilenceWatch
from crowdbaro.config.site import Site
from crowdbaro.runtime.area_link import AreaLink
from tests.support.areas import calm_state
from tests.support.clips import stage_site
from tests.support.programs import Service, Subscriber, crowdbaro, eventually, tool
from tests.support.sites import side_by_side


def firing(service):
    return {(each["zone"], each["kind"]): each for each in service.state()["alerts"] if each["state"] == "firing"}


def measured(service):
    return [each["zone"] for each in service.state()["readings"] if each["count"] is not None]


def test_each_part_is_killed_in_turn(started, tmp_path, mosquitto, surge_clip, page):
    keys = {
        "mqtt": {"url": mosquitto.url},
        "alerts": {"density": {"warning": 1, "critical": 50, "hold_s": 0}, "pressure": {"enabled": False}},
    }
    site = tmp_path / "site.toml"
    site.write_text(side_by_side([Site.load(stage_site(tmp_path, "unused"))], [str(surge_clip)] * 3, gap_m=200, **keys))
    assert "Saved" in crowdbaro("areas", site, "--cameras", 1, "--write").stdout
    areas = {area.zones[0]: name for name, area in Site.load(site).areas.items()}

    def start(zone):
        return Service(started, tmp_path / zone, "run", site, "--area", areas[zone], "--loop")

    subscriber, running = Subscriber(started, mosquitto.port), {zone: start(zone) for zone in areas}
    eventually(lambda: len(subscriber.messages("events", kind="density")) == 3)  # with no hub at all
    hub = Service(started, tmp_path, "hub", site)
    eventually(lambda: len(measured(hub)) == len(firing(hub)) == 3 and subscriber.texts("status")[-1:] == ["online"])
    statuses = len(subscriber.texts("status"))
    page.goto(hub.url)
    expect(page.locator(".site-map > * > svg > image")).to_have_count(3)

    path = f"/api/alerts/{firing(hub)['z0', 'density']['id']}"
    assert hub.request("POST", f"{path}/acknowledgement", {"by": "Ana"})[0] == 204
    assert firing(running["z0"])["z0", "density"]["acknowledged"]["by"] == "Ana"
    assert hub.request("POST", f"{path}/shelf", {"by": "Ana", "reason": "Known"})[0] == 204
    assert firing(running["z0"])["z0", "density"]["shelved"]["note"] == "Known"
    assert "the broker has it" in crowdbaro("drill", "--port", hub.port, "--zone", "z2", "--seconds", 1).stdout
    assert subscriber.messages("events", kind="drill")[0]["area"] == areas["z2"]

    for zone in ("z0", "z1", "z2"):
        running[zone].process.kill()
        blind = eventually(lambda zone=zone: firing(hub).get((zone, "blind")), 6)
        assert (blind["area"], sorted([zone, *measured(hub)])) == ("hub", ["z0", "z1", "z2"])
        expect(page.locator(".area.unknown")).to_have_text([f"? {areas[zone]}Silent: its ground is not measured"])
        eventually(lambda zone=zone: subscriber.messages(f"zones/{zone}/alerts/blind", state="firing"))
        assert subscriber.texts(f"areas/{areas[zone]}/status")[-1] == "offline"
        path = f"/api/alerts/{firing(hub)[zone, 'density']['id']}"  # it stays firing, and can still be answered
        assert hub.request("POST", f"{path}/acknowledgement", {"by": "Ben"})[0] == 204
        assert "can only be acknowledged" in hub.request("DELETE", f"{path}/shelf")[1]["detail"]
        assert firing(hub)[zone, "density"]["acknowledged"]["by"] == "Ben"
        running[zone] = start(zone)
        eventually(lambda zone=zone: (zone, "blind") not in firing(hub) and zone in measured(hub))
        assert firing(running[zone])[zone, "density"]["acknowledged"]["by"] == "Ben"
    assert len(subscriber.texts("status")) == statuses

    hub.process.kill()
    running["z1"].request("POST", "/api/drills", {"seconds": 1})
    eventually(
        lambda: subscriber.messages("events", kind="drill", zone="z1") and subscriber.texts("status")[-1] == "offline"
    )
    running["z2"].process.kill()
    hub = Service(started, tmp_path, "hub", site)
    eventually(lambda: {("z2", "blind"), ("z2", "density")} <= firing(hub).keys())
    running["z2"] = start("z2")
    eventually(lambda: ("z2", "blind") not in firing(hub))

    mosquitto.kill()
    eventually(lambda: ("hub", "blind") in firing(hub), 6)
    assert measured(hub) == [] and [kind for _, kind in firing(hub)].count("blind") == 1
    assert measured(running["z0"]) == ["z0"]
    subscriber = Subscriber(started, mosquitto.start().port)
    eventually(lambda: len(measured(hub)) == len(firing(hub)) == 3)
    eventually(lambda: subscriber.texts("status")[-1:] == ["online"] and subscriber.messages("zones/z1/alerts/density"))
    assert not [each for each in map(json.loads, subscriber.texts("events")) if each["zone"] != "hub"]
    tool("mosquitto_pub", "-h", "127.0.0.1", "-p", mosquitto.port, "-t", "crowdbaro/v1/benchmark/areas/new/state", "-n")
    eventually(lambda: "site file lacks this area" in str(hub.state()["areas"][3:]))
    assert "Traceback" not in hub.log and "can't be read" not in hub.log


def state_at(t_s, started_s=0):
    return calm_state("test", ["z"], ["c"], t_s, datetime(2027, 1, 2, tzinfo=UTC) + timedelta(seconds=started_s + t_s))


def test_a_state_that_queued_is_not_taken_for_new_and_a_restart_is_no_queue():
    link = AreaLink("a")
    link.hear(state_at(10), 1000)
    link.hear(state_at(11), 1009)
    assert link.fresh(1009) is None
    link.hear(state_at(20), 1010)
    assert link.fresh(1011) and not link.fresh(1013)
    link.hear(state_at(50, started_s=500), 1540)
    assert link.fresh(1540)


def test_a_silent_zone_stays_blind_through_a_restart_and_a_lost_broker():
    watch, events = SilenceWatch([], "one-"), []
    for t_s in range(8):
        events += watch.update(t_s, True, {"z": "silent", "y": None})
    assert [(each.zone, each.state) for each in events] == [("z", "firing")]
    watch = SilenceWatch([events[0], replace(events[0], zone="gone")], "two-")
    later = [each for t_s in range(8) for each in watch.update(t_s, False, {"z": "silent", "y": "silent"})]
    assert [(each.zone, each.state) for each in later] == [("gone", "resolved"), ("hub", "firing")]
