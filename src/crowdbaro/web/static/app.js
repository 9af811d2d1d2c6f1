import { html, render, useEffect } from "./vendor/htm-preact.js";
import { useHeatMap, useUpdates } from "./live.js";

const KINDS = { pressure: "Pressure", density: "Density", blind: "Blind" };
const MARKS = { critical: "▲", warning: "◆", unknown: "?", calm: "" };
const KIND_ORDER = Object.keys(KINDS);

const rank = (alert) => (alert.level === "critical" ? 0 : KIND_ORDER.length) + KIND_ORDER.indexOf(alert.kind);
const clock = (time) => new Date(time).toLocaleTimeString([], { hour12: false });
const figure = (value, digits) => (value === null ? html`<span class="unknown-value">unknown</span>` : value.toFixed(digits));
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function zoneState(reading, alerts) {
  const own = alerts.filter((alert) => alert.zone === reading.zone);
  if (own.length) return { tone: own[0].level, text: own.map((alert) => KINDS[alert.kind]).join(", "), order: rank(own[0]) };
  if (reading.count === null) return { tone: "unknown", text: "Not measured", order: 10 };
  if (reading.pressure_max === null) return { tone: "unknown", text: "Pressure unknown", order: 11 };
  return { tone: "calm", text: "No alert", order: 12 };
}

function headline(live, alerts, zones) {
  if (!live) return { tone: "lost", text: "No connection" };
  if (alerts.length) return { tone: alerts[0].level, text: plural(alerts.length, "active alert") };
  const unknown = zones.filter(({ state }) => state.tone === "unknown").length;
  return unknown ? { tone: "unknown", text: `${plural(unknown, "zone")} not yet measured` } : { tone: "calm", text: "No alerts" };
}

const Alert = ({ alert }) => html`
  <li class="alert ${alert.level}" data-kind=${alert.kind}>
    <strong>${MARKS[alert.level]} ${KINDS[alert.kind]} ${alert.level}: ${alert.zone}</strong>
    <span>${clock(alert.time)} · ${alert.text}${alert.where && ` at x ${alert.where[0]} m, y ${alert.where[1]} m`}</span>
  </li>
`;

const Zones = ({ zones, live }) => html`
  <table>
    <thead>
      <tr>
        <th>Zone</th>
        <th>State</th>
        <th>People</th>
        <th>Density <small>peak, /m²</small></th>
        <th>Pressure <small>peak, /s²</small></th>
        <th>Measured</th>
      </tr>
    </thead>
    <tbody>
      ${zones.map(
        ({ reading, state }) => html`
          <tr key=${reading.zone}>
            <th scope="row">${reading.zone}</th>
            <td>${live ? html`<span class="state ${state.tone}">${MARKS[state.tone]} ${state.text}</span>` : "Out of date"}</td>
            <td>${figure(reading.count, 0)}</td>
            <td>${figure(reading.density_max, 1)}</td>
            <td>${figure(reading.pressure_max, 3)}</td>
            <td>${Math.round(reading.coverage * 100)}%</td>
          </tr>
        `,
      )}
    </tbody>
  </table>
`;

function Camera({ camera, live }) {
  const picture = useHeatMap(camera.name);
  const problem = live ? camera.problem : "no connection";
  return html`
    <figure>
      ${picture && !problem
        ? html`<img src=${picture} alt="Density seen by ${camera.name}" />`
        : html`<div class="no-picture">No picture${problem && `: ${problem}`}</div>`}
      <figcaption>${camera.name}</figcaption>
    </figure>
  `;
}

function App() {
  const { update, live } = useUpdates();
  const alerts = (update?.alerts ?? []).filter((alert) => alert.state === "firing").sort((a, b) => rank(a) - rank(b));
  const zones = (update?.readings ?? [])
    .map((reading) => ({ reading, state: zoneState(reading, alerts) }))
    .sort((a, b) => a.state.order - b.state.order);
  const { tone, text } = headline(live, alerts, zones);
  useEffect(() => void (document.title = `${text} · crowdbaro`), [text]);
  return html`
    <header>
      <h1>${update?.site.name ?? "crowdbaro"}</h1>
      <p class="headline ${tone}" role="status">${MARKS[tone]} ${text}</p>
      <time>${update && `${live ? "" : "Last update "}${clock(update.time)}`}</time>
    </header>
    ${update &&
    html`
      ${update.site.simulated && html`<p class="notice">Simulated: this crowd is drawn, then measured like a real one.</p>`}
      ${live && !update.broker_connected && html`<p class="notice warning">◆ The MQTT broker is unreachable. Alerts are kept, and reach nobody until it is back.</p>`}
      ${update.store_problem && html`<p class="notice warning">◆ Alerts can't be saved: ${update.store_problem}</p>`}
      <main class=${live ? "" : "stale"}>
        <section>
          <h2>Zones</h2>
          <div class="scroll"><${Zones} zones=${zones} live=${live} /></div>
          <h2>Active alerts</h2>
          <ul aria-live="assertive">${alerts.map((alert) => html`<${Alert} key=${alert.id} alert=${alert} />`)}</ul>
          ${!alerts.length && html`<p class="quiet">${live ? "None" : "Unknown"}</p>`}
        </section>
        <section>
          <h2>Cameras</h2>
          <div class="cameras">${update.cameras.map((camera) => html`<${Camera} key=${camera.name} camera=${camera} live=${live} />`)}</div>
          <div class="legend">
            <div class="scale">${[0, 1, 2, 3, 4, 5, 6, 7].map((density) => html`<span>${density}</span>`)}</div>
            people/m² · hatched ground is not measured
          </div>
        </section>
      </main>
      <footer>${update.site.ingest} · ${update.site.model} on ${update.site.engine}</footer>
    `}
  `;
}

render(html`<${App} />`, document.body);
