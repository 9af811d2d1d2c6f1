// From nothing to a running site, in five steps. The draft lives here until it is saved.
import { Component, html, useEffect, useState } from "../vendor/htm-preact.js";
import { call } from "../api.js";
import { Problem, plural } from "../words.js";
import { CameraStep } from "./cameras.js";
import { DrawStep } from "./draw.js";
import { PlanStep } from "./plan.js";
import { PointStep, useChecks } from "./points.js";

function missing(draft, checks, unscaled) {
  const cameras = Object.entries(draft.cameras);
  return [
    !cameras.length && "Add a camera.",
    unscaled && "Set the floor plan's scale.",
    ...cameras.map(([name, { points }]) => points && points.length < 4 && `Camera ${name} needs ${plural(4 - points.length, "more point")}.`),
    ...cameras.map(([name]) => checks[name]?.problem && `Camera ${name}: ${checks[name].problem}`),
    !Object.keys(draft.zones).length && "Draw a zone.",
  ].filter(Boolean);
}

function SaveStep({ draft, change, checks, running, saved, save, busy, unscaled }) {
  const gaps = missing(draft, checks, unscaled);
  const seen = (zone) => Object.entries(checks).flatMap(([camera, check]) => (camera in draft.cameras && check.shares?.[zone] ? [`${Math.round(check.shares[zone] * 100)}% by ${camera}`] : []));
  return html`
    <form class="panel" onSubmit=${(event) => (event.preventDefault(), save())}>
      <label>The site's name <input required maxlength="64" disabled=${running} value=${draft.name} onInput=${({ target }) => change((next) => (next.name = target.value))} /></label>
      <ul>
        ${Object.keys(draft.zones).map((zone) => html`<li><b>${zone}</b> ${seen(zone).length ? `is seen ${seen(zone).join(", ")}` : ""}</li>`)}
        ${gaps.map((text) => html`<li class="problem">${text}</li>`)}
      </ul>
      <button class="main" disabled=${gaps.length > 0 || busy || saved}>${saved && running ? "Saved, and running" : running ? "Save and apply" : "Save and start"}</button>
      <p class="quiet">${running ? "Alerts that are firing stay. If anything is wrong, the site from before runs on." : "The site file is written, and watching begins."}</p>
    </form>
  `;
}

const STEPS = { Cameras: CameraStep, "Floor plan": PlanStep, "Matching points": PointStep, "Zones, walls, masks": DrawStep, Save: SaveStep };

function Steps({ stored, setStored }) {
  const [draft, setDraft] = useState(stored.draft);
  const [labels, setLabels] = useState(stored.labels);
  const [step, setStep] = useState(0);
  const [problem, setProblem] = useState(null);
  const [unscaled, setUnscaled] = useState(false); // a plan has been loaded, and its size is still a guess
  const [busy, setBusy] = useState(false);
  const [saved, checks] = [draft === stored.draft, useChecks(draft)];
  useEffect(() => {
    const warn = (event) => saved || event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [saved]);

  const change = (edit) =>
    setDraft((last) => {
      const next = structuredClone(last);
      edit(next);
      return next;
    });
  const attempt = async (work) => {
    setBusy(true);
    setProblem(null);
    await work().catch((error) => setProblem(error.message));
    setBusy(false);
  };
  const save = () =>
    attempt(async () => {
      const next = await call("setup", { method: "PUT", json: { draft, revision: stored.revision }, timeoutMs: 120_000 });
      setStored(next);
      setDraft(next.draft);
      setLabels(next.labels);
      if (!stored.running) location.hash = "";
    });
  const remember = ({ ticket, label }) => setLabels((last) => ({ ...last, [ticket]: label }));
  const [names, Step] = [Object.keys(STEPS), Object.values(STEPS)[step]];
  const go = (index) => (setStep(index), setProblem(null));
  return html`
    <main class="setup">
      <div class="bar">
        <div class="switch" role="group" aria-label="Steps">
          ${names.map((name, index) => html`<button aria-pressed=${index === step} onClick=${() => go(index)}>${index + 1}. ${name}</button>`)}
        </div>
        <span class="quiet">${busy ? "Working…" : !saved && "Not saved yet"}</span>
        ${step < names.length - 1 && html`<button class="main next" onClick=${() => go(step + 1)}>Next</button>`}
      </div>
      <${Problem} text=${problem} />
      <${Step} ...${{ draft, change, checks, labels, remember, attempt, busy, saved, save, unscaled, setUnscaled }} running=${stored.running} />
    </main>
  `;
}

function Loaded() {
  const [stored, setStored] = useState(null);
  const [problem, setProblem] = useState(null);
  useEffect(() => void call("setup").then(setStored, (error) => setProblem(error.message)), []);
  return stored ? html`<${Steps} stored=${stored} setStored=${setStored} />` : html`<main><${Problem} text=${problem} /></main>`;
}

// The frame is drawn again five times a second, and nothing here depends on it.
export class Setup extends Component {
  shouldComponentUpdate = () => false;
  render = () => html`<${Loaded} />`;
}
