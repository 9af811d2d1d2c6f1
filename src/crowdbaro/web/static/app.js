// The page's frame. Whatever view is open, the headline and the alarm are live.
import { html, render, useEffect, useState } from "./vendor/htm-preact.js";
import { Alerts } from "./alerts.js";
import { call } from "./api.js";
import { Areas } from "./areas.js";
import { Cameras } from "./cameras.js";
import { useService } from "./live.js";
import { SiteMap } from "./map.js";
import { Reference } from "./reference.js";
import { Review } from "./review.js";
import { Setup } from "./setup/setup.js";
import { play, useAlarm } from "./sound.js";
import { KINDS, MARKS, Problem, clock, plural, toneOf, unanswered, worstFirst } from "./words.js";
import { Zones, zoneStates } from "./zones.js";

const STEWARDS_ZONES = new URLSearchParams(location.search).getAll("zone");

function headline({ live, tried }, firing, states) {
  if (!live) return tried ? { tone: "lost", text: "No connection" } : { tone: "unknown", text: "Connecting" };
  if (firing.length) {
    const [worst] = firing;
    const more = firing.length > 1 ? ` · ${plural(firing.length, "active alert")}` : "";
    return { tone: toneOf(worst), text: `${worst.zone}: ${KINDS[worst.kind]} ${worst.level}${more}` };
  }
  const unknown = Object.values(states).filter(({ tone }) => tone === "unknown").length;
  if (!Object.keys(states).length) return { tone: "unknown", text: "The site has none of these zones" };
  return unknown ? { tone: "unknown", text: `${plural(unknown, "zone")} not fully measured` } : { tone: "calm", text: "No alerts" };
}

function tuneFor(live, firing) {
  const [worst] = firing.filter(unanswered);
  if (!live) return "lost";
  return worst && (firing.some((alert) => unanswered(alert) && alert.escalated && !alert.drill) ? "critical" : toneOf(worst));
}

function SignIn({ done }) {
  const [problem, setProblem] = useState(null);
  const submit = (event) => {
    event.preventDefault();
    call("session", { json: Object.fromEntries(new FormData(event.target)) }).then(done, (error) => setProblem(error.message));
  };
  return html`
    <form class="sign-in" onSubmit=${submit}>
      <h1>crowdbaro</h1>
      <p class="notice">Nothing is shown, and no alert sounds, until you sign in.</p>
      <label>Name <input name="name" required autofocus autocomplete="username" autocapitalize="none" /></label>
      <label>Password <input name="password" type="password" required autocomplete="current-password" /></label>
      <${Problem} text=${problem} />
      <button class="main">Sign in</button>
    </form>
  `;
}

function Notices({ site, update, live, blocked }) {
  const missing = STEWARDS_ZONES.filter((name) => !site.zones.some((zone) => zone.name === name));
  const troubles = [
    live && !update.broker_connected && "The MQTT broker is unreachable. Alerts are kept, and reach no subscriber until it is back.",
    ...update.receivers.map(({ name, problem }) => live && problem && `Alerts aren't reaching ${name}: ${problem}. They are kept for it.`),
    ...update.areas.map(({ name, cameras, troubles }) => live && !cameras && `${name}: ${troubles[0]}.`),
    update.site_problem && `A change to the site file was refused, and the site from before runs on. ${update.site_problem}`,
    missing.length > 0 && `Not shown: ${missing.join(", ")}. The site has no such zone, or it isn't yours.`,
  ];
  return html`
    ${blocked && html`<p class="notice warning">◆ The browser has blocked sound, so alerts are silent. <button onClick=${() => play("drill")}>Turn sound on</button></p>`}
    ${troubles.map((text) => text && html`<p class="notice warning">◆ ${text}</p>`)}
    ${site.simulated && html`<p class="notice">Simulated: this crowd is drawn, then measured like a real one.</p>`}
  `;
}

function Room({ site, update, map, trends, live, states }) {
  const concern = (camera) => Math.min(20, ...(site.zones_of[camera] ?? []).map((zone) => states[zone]?.order ?? 20));
  return html`
    <main class="${site.steward ? "steward" : "room"} ${live ? "" : "stale"}">
      <div class="column">
        <${Alerts} update=${update} me=${site.me} live=${live} />
        <${Zones} site=${site} readings=${update.readings} lines=${update.lines} ...${{ states, trends, live }} />
      </div>
      ${!site.steward &&
      html`
        <div class="column">
          <${SiteMap} site=${site} map=${live ? map : null} states=${live ? states : {}} />
          ${site.area === "hub" ? html`<${Areas} areas=${update.areas} live=${live} />` : html`<${Cameras} cameras=${update.cameras} live=${live} concern=${concern} />`}
        </div>
      `}
    </main>
  `;
}

function useView() {
  const [view, setView] = useState(location.hash.slice(1));
  useEffect(() => addEventListener("hashchange", () => setView(location.hash.slice(1))), []);
  return view;
}

// Before a site has been saved, the service has nothing but the setup to offer.
function useFirstSetup() {
  const [first, setFirst] = useState(false);
  useEffect(() => void fetch("healthz").then(({ status }) => setFirst(status === 404), () => {}), []);
  return first;
}

function App() {
  const [attempt, setAttempt] = useState(0);
  const service = useService(STEWARDS_ZONES, attempt);
  const { site, update, live, signedOut } = service;
  const [view, first] = [useView(), useFirstSetup() && !site];
  const ready = site && update;
  const firing = (update?.alerts ?? []).filter((alert) => alert.state === "firing").sort(worstFirst);
  const states = ready ? zoneStates(site, update.readings, firing) : {};
  const { tone, text } = first ? { tone: "unknown", text: "Not running yet" } : headline(service, firing, states);
  const blocked = useAlarm(ready && tuneFor(live, firing));
  useEffect(() => void (document.title = `${signedOut ? "Sign in" : text} · crowdbaro`), [text, signedOut]);
  const reconnect = () => setAttempt(attempt + 1);
  if (signedOut) return html`<${SignIn} done=${reconnect} />`;

  const views = { "": "Live", ...(site?.area !== "hub" && { review: "Review" }), ...(site?.editable && site.me.role === "admin" && { setup: "Setup" }), api: "API" };
  const shown = first ? "setup" : site?.steward || !(view in views) ? "" : view;
  return html`
    <header>
      <div>
        <h1>${site?.name ?? "crowdbaro"}${site?.area && site.area !== "hub" && `, only the area ${site.area}`}</h1>
        <time>${update && `${live ? "" : "Last update "}${clock(update.time)}`}</time>
      </div>
      <p class="headline ${tone}" role="status">${MARKS[tone]} ${text}</p>
      <nav>
        ${ready && !site.steward && Object.entries(views).map(([key, name]) => html`<a href="#${key}" aria-current=${key === shown && "page"}>${name}</a>`)}
        ${site?.me.name && html`<button onClick=${() => call("session", { method: "DELETE" }).then(reconnect)}>Sign out ${site.me.name}</button>`}
      </nav>
    </header>
    ${ready && html`<${Notices} ...${service} blocked=${blocked} />`}
    ${shown === "setup" && html`<${Setup} />`}
    ${ready && shown === "" && html`<${Room} ...${service} states=${states} />`}
    ${ready && shown === "review" && html`<${Review} site=${site} />`}
    ${shown === "api" && html`<${Reference} />`}
  `;
}

render(html`<${App} />`, document.body);
