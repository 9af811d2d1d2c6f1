// Scrub back through the event, and take its files away.
import { html, useEffect, useRef, useState } from "./vendor/htm-preact.js";
import { call } from "./api.js";
import { SiteMap } from "./map.js";
import { KINDS, MARKS, Problem, clock, rank, toneOf } from "./words.js";
import { Zones, zoneStates } from "./zones.js";

const SPANS = { "10 minutes": 600, "1 hour": 3600, "12 hours": 43_200, everything: Infinity };
const when = (seconds) => new Date(seconds * 1000).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });

// The newest answer for `atS`, with one request on its way at a time.
function useMoment(atS, fail) {
  const [moment, setMoment] = useState(null);
  const wanted = useRef({});
  useEffect(() => {
    const state = Object.assign(wanted.current, { atS });
    const fetchNewest = async () => {
      const asked = state.atS;
      state.busy = true;
      await call(`history/moment?at_s=${asked}`).then((answer) => setMoment({ ...answer, atS: asked }), fail);
      state.busy = false;
      if (state.atS !== asked) fetchNewest();
    };
    if (atS && !state.busy) fetchNewest();
  }, [atS]);
  return moment;
}

export function Review({ site }) {
  const [past, setPast] = useState(null);
  const [problem, setProblem] = useState(null);
  const [atS, setAtS] = useState(null);
  const [spanS, setSpanS] = useState(3600);
  const [playing, setPlaying] = useState(false);
  const fail = (error) => setProblem(error.message);
  useEffect(() => {
    const refresh = () => call("history").then((answer) => (setPast(answer), setProblem(null), setAtS((last) => last ?? answer.span_s[1])), fail);
    refresh();
    const timer = setInterval(refresh, 10_000);
    return () => clearInterval(timer);
  }, []);
  useEffect(() => {
    const timer = playing && setInterval(() => setAtS((last) => Math.min(last + 1, past.span_s[1])), 250);
    return () => clearInterval(timer);
  }, [playing, past]);
  const moment = useMoment(atS, fail);
  if (!past) return html`<main><${Problem} text=${problem} /></main>`;

  const lastS = past.span_s[1];
  const firstS = Math.max(past.span_s[0], Math.min(atS, lastS - spanS));
  const firing = past.incidents
    .map(({ events }) => events.findLast((event) => event.t_s <= moment?.atS))
    .filter((event) => event?.state === "firing")
    .sort((a, b) => rank(a) - rank(b));
  const shown = moment?.site ?? site;
  const states = moment?.readings ? zoneStates(shown, moment.readings, firing) : {};
  const worst = (events) => events.reduce((a, b) => (rank(b) < rank(a) ? b : a));
  const place = (seconds) => Math.max(0, (100 * (seconds - firstS)) / Math.max(1, lastS - firstS));
  const band = ({ events }) => {
    const [start, end] = [events[0].t_s, events.find((event) => event.state === "resolved")?.t_s ?? lastS].map(place);
    return end > 0 && html`<i class=${toneOf(worst(events))} style=${{ left: `${start}%`, width: `${end - start}%` }} />`;
  };
  const row = ({ events, clips }) => {
    const [alert, answer] = [worst(events), events.findLast((event) => event.acknowledged)?.acknowledged];
    return html`
      <li key=${alert.id}>
        <button onClick=${() => setAtS(Math.min(lastS, events[0].t_s + 0.1))}>${clock(events[0].time)}</button>
        <span>${MARKS[toneOf(alert)]} ${alert.zone}: ${KINDS[alert.kind]} ${alert.level}${answer && ` · ✓ ${answer.by}${answer.note && `: ${answer.note}`}`}</span>
        ${clips.map((camera) => html`<a download href="api/history/clips/${encodeURIComponent(alert.id)}/${encodeURIComponent(camera)}.mp4">Clip from ${camera}</a>`)}
      </li>
    `;
  };
  return html`
    <section class="scrubber">
      <div class="bar">
        <strong>The past, not now: ${when(moment?.atS ?? atS)}${moment && !moment.map && ". Nothing was recorded."}</strong>
        <button onClick=${() => setPlaying(!playing)}>${playing ? "Pause" : "Play, 4×"}</button>
        <label>Show <select value=${spanS} onChange=${({ target }) => setSpanS(Number(target.value))}>${Object.entries(SPANS).map(([name, value]) => html`<option value=${value}>${name}</option>`)}</select></label>
        <a href="api/history/readings.csv?first_s=${firstS}">Readings, CSV</a>
        <a href="api/history/events.csv">Alerts, CSV</a>
        <a href="api/history/report.html">Report</a>
      </div>
      <div class="bands">${past.incidents.map(band)}</div>
      <input type="range" aria-label="Time" aria-valuetext=${when(atS)} min=${Math.ceil(firstS)} max=${Math.floor(lastS)} value=${atS} onInput=${({ target }) => setAtS(Number(target.value))} />
      <${Problem} text=${problem} />
    </section>
    <main class="room">
      <div class="column">
        <ul class="incidents" aria-label="Alerts so far">${past.incidents.toReversed().map(row)}</ul>
        ${moment?.readings && html`<${Zones} site=${shown} readings=${moment.readings} states=${states} live />`}
      </div>
      <div class="column"><${SiteMap} site=${shown} map=${moment?.map} states=${states} /></div>
    </main>
  `;
}
