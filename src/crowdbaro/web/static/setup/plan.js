// Step 2: load a floor plan, and set its scale from one known distance.
import { html, useState } from "../vendor/htm-preact.js";
import { call } from "../api.js";
import { GroundCanvas, Handle } from "./canvases.js";

const GUESSED_WIDTH_M = 100;
const isBare = (draft) => !Object.keys(draft.zones).length && !Object.values(draft.cameras).some(({ points }) => points?.length !== 0);

// Scales the plan about its top left corner and, with `drawn`, all that was placed on it.
function rescale(draft, factor, drawn) {
  const corner = draft.plan.top_left;
  const moved = (point) => point.map((value, axis) => (axis < 2 ? corner[axis] + (value - corner[axis]) * factor : value));
  draft.plan.size_m = draft.plan.size_m.map((side) => side * factor);
  if (!drawn) return;
  draft.walls = draft.walls.map((wall) => wall.map(moved));
  for (const zone of Object.values(draft.zones)) zone.polygon = zone.polygon.map(moved);
  for (const camera of Object.values(draft.cameras)) for (const point of camera.points ?? []) point.world = moved(point.world);
}

export function PlanStep({ draft, change, attempt, busy, unscaled, setUnscaled }) {
  const [ends, setEnds] = useState([]);
  const { plan } = draft;
  const load = ({ target }) =>
    target.files.length &&
    attempt(async () => {
      const { ticket, size } = await call("setup/plan", { file: target.files[0] });
      const width = plan?.size_m[0] ?? GUESSED_WIDTH_M;
      const size_m = [width, (width * size[1]) / size[0]];
      change((next) => (next.plan = { ticket, top_left: plan?.top_left ?? [0, size_m[1]], size_m }));
      setUnscaled(true);
      setEnds([]);
    });
  const setScale = (event) => {
    event.preventDefault();
    const { metres, drawn } = event.target.elements;
    const factor = metres.valueAsNumber / Math.hypot(ends[1][0] - ends[0][0], ends[1][1] - ends[0][1]);
    if (!Number.isFinite(factor)) return setEnds([]);
    change((next) => {
      rescale(next, factor, drawn?.checked);
      if (isBare(next)) next.plan.top_left = [0, next.plan.size_m[1]];
    });
    setUnscaled(false);
    setEnds([]);
  };
  const place = (axis) => ({ target }) => Number.isFinite(target.valueAsNumber) && change((next) => (next.plan.top_left[axis] = target.valueAsNumber));
  const draw = ({ at, path }) => html`
    ${Object.values(draft.zones).map((zone) => html`<path class="shape zone" d=${path(zone.polygon)} />`)}
    <path class="shape open" d=${path(ends, false)} />
    ${ends.map((end, index) => html`<${Handle} at=${at(end)} id=${index} />`)}
  `;
  return html`
    <div class="side-by-side">
      <form class="panel" onSubmit=${setScale}>
        <p>A plan or an aerial photograph, seen from straight above. With none, go on: you then type each point's place in metres.</p>
        <label>Floor plan <input type="file" accept="image/png,image/jpeg,image/webp" disabled=${busy} onChange=${load} /></label>
        ${plan &&
        html`
          <p class=${unscaled ? "problem" : ""}>${unscaled ? "It has no scale yet." : `It is ${plan.size_m.map((side) => side.toFixed(1)).join(" by ")} m.`}</p>
          <p>To set its scale, click two places whose distance you know. The further apart, the better.</p>
          ${ends.length === 2 &&
          html`
            <label>Their distance, in metres <input name="metres" type="number" min="0.1" max="10000" step="any" required /></label>
            ${!isBare(draft) && html`<label class="tick"><input name="drawn" type="checkbox" checked=${!unscaled} /> The points and zones were placed on this plan, so scale them too</label>`}
            <button class="main">Set the scale</button>
          `}
          ${!isBare(draft) && ["x", "y"].map((name, axis) => html`<label>Its top left corner's ${name}, in metres <input type="number" step="any" value=${Number(plan.top_left[axis].toFixed(2))} onChange=${place(axis)} /></label>`)}
          <button type="button" onClick=${() => (change((next) => (next.plan = null)), setUnscaled(false))}>Remove the plan</button>
        `}
      </form>
      ${plan && html`<${GroundCanvas} plan=${plan} draw=${draw} onPick=${(point) => setEnds([...(ends.length < 2 ? ends : []), point])} onDrag=${(index, point) => setEnds(ends.with(index, point))} />`}
    </div>
  `;
}
