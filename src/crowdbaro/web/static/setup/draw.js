// Step 4: draw zones and walls on the ground or in a camera's picture, and masks in the picture.
import { html, useRef, useState } from "../vendor/htm-preact.js";
import { call } from "../api.js";
import { CameraCanvas, CameraChoice, GroundCanvas, Handle, freeName, rounded } from "./canvases.js";

const TOOLS = {
  zone: "A zone is watched, and has alerts of its own. Click its corners on the ground, in either picture.",
  wall: "A wall is ground where nobody can stand: a building, the stage, behind a barrier. Without it, density beside it reads low.",
  mask: "A mask hides a screen, the stage or foliage from this camera. Click around it in the camera's picture.",
};
const USES = { standing: "Standing area: 4 and 5 people/m²", walkway: "Walkway: 2 and 3 people/m²" };

function ZoneCard({ name, zone, change }) {
  const set = (key) => ({ target }) => change((next) => (next.zones[name][key] = target.value));
  return html`
    <li class="card">
      <div class="bar"><b>${name}</b><button aria-label="Remove ${name}" onClick=${() => change((next) => delete next.zones[name])}>✕</button></div>
      <select aria-label="Density levels of ${name}" value=${zone.use ?? ""} onChange=${set("use")}>
        ${!zone.use && html`<option value="">Its own levels</option>`}
        ${Object.entries(USES).map(([value, text]) => html`<option value=${value}>${text}</option>`)}
      </select>
      <input aria-label="Instruction for ${name}" maxlength="500" placeholder="What to do on an alert, like: open gate C" value=${zone.instruction} onInput=${set("instruction")} />
    </li>
  `;
}

export function DrawStep({ draft, change, checks, attempt }) {
  const [name, choose] = useState(Object.keys(draft.cameras)[0]);
  const [tool, setTool] = useState("zone");
  const [corners, setCorners] = useState([]); // each has a `world`, a `pixel` or both
  const queue = useRef(Promise.resolve());
  const camera = draft.cameras[name];
  if (!camera) return html`<p>Add a camera first.</p>`;

  const add = (corner) => setCorners((last) => [...last, corner]);
  const pickPixel = (point) => {
    const pixel = rounded(point, 1);
    if (tool === "mask") return add({ pixel });
    const locate = async () => add({ pixel, world: (await call("setup/check", { json: { draft, camera: name, pixels: [pixel] } })).located[0] });
    queue.current = queue.current.then(() => attempt(locate)); // in the order of the clicks
  };
  const finish = (event) => {
    event.preventDefault();
    const outline = corners.map((corner) => (tool === "mask" ? corner.pixel : corner.world));
    const title = event.target.elements.name?.value.trim() || freeName("zone", draft.zones);
    change((next) => {
      if (tool === "zone") next.zones[title] = { instruction: "", use: "standing", ...next.zones[title], polygon: outline };
      else (tool === "wall" ? next.walls : next.cameras[name].masks).push(outline);
    });
    setCorners([]);
    event.target.reset();
  };
  const outlines = (of) => ({ zone: Object.values(of.zones).map((zone) => zone.polygon), wall: of.walls, mask: of.cameras[name].masks });
  const drag = (digits) => (handle, point) => {
    const [kind, shape, corner] = handle.split(" ");
    change((next) => (outlines(next)[kind][shape][corner] = rounded(point, digits)));
  };
  const shapes = (kinds, key) => ({ at, path }) => {
    const begun = corners.map((corner) => corner[key]).filter(Boolean);
    const drawn = (kind) => (outline, shape) => html`
      <path class="shape ${kind}" d=${path(outline)} />
      ${kind === tool && outline.map((corner, index) => html`<${Handle} at=${at(corner)} id="${kind} ${shape} ${index}" label=${kind === "zone" && !index ? Object.keys(draft.zones)[shape] : undefined} />`)}
    `;
    return html`
      ${kinds.map((kind) => outlines(draft)[kind].map(drawn(kind)))}
      <path class="shape open" d=${path(begun, false)} />
      ${begun.map((corner) => html`<${Handle} at=${at(corner)} tone="waiting" />`)}
    `;
  };
  const covers = Object.keys(draft.cameras).map((each) => checks[each]?.covers ?? []);
  const ground = (tools) => html`${covers.map((each) => html`<path class="shape covers" d=${tools.path(each)} />`)}${shapes(["wall", "zone"], "world")(tools)}`;
  const removable = (kind) => (_, index) => html`
    <li class="bar">${kind} ${index + 1}<button aria-label="Remove ${kind} ${index + 1}" onClick=${() => change((next) => outlines(next)[kind].splice(index, 1))}>✕</button></li>
  `;
  return html`
    <div class="side-by-side">
      <div class="panel">
        <${CameraChoice} draft=${draft} name=${name} choose=${(next) => (choose(next), setCorners([]))} />
        <div class="switch" role="group" aria-label="What to draw">
          ${Object.keys(TOOLS).map((each) => html`<button aria-pressed=${each === tool} onClick=${() => (setTool(each), setCorners([]))}>Draw a ${each}</button>`)}
        </div>
        <p>${TOOLS[tool]}</p>
        <form class="bar" onSubmit=${finish}>
          ${tool === "zone" && html`<label>Zone's name <input name="name" maxlength="64" placeholder=${freeName("zone", draft.zones)} /></label>`}
          <button class="main" disabled=${corners.length < 3}>Finish the ${tool}</button>
          <button type="button" disabled=${!corners.length} onClick=${() => setCorners(corners.slice(0, -1))}>Undo a corner</button>
        </form>
        <ul>
          ${tool === "zone" ? Object.entries(draft.zones).map(([title, zone]) => html`<${ZoneCard} key=${title} name=${title} zone=${zone} change=${change} />`) : outlines(draft)[tool].map(removable(tool))}
        </ul>
      </div>
      <${CameraCanvas} camera=${camera} picture=${checks[name]?.picture} draw=${shapes(["mask"], "pixel")} onPick=${pickPixel} onDrag=${drag(1)} />
      <${GroundCanvas} plan=${draft.plan} focus=${covers.flat()} draw=${ground} onPick=${tool === "mask" ? null : (point) => add({ world: rounded(point, 2) })} onDrag=${drag(2)} />
    </div>
  `;
}
