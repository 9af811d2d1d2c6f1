// Step 3: match marks in a camera's picture with their places on the ground, and see how well they fit.
import { html, useEffect, useRef, useState } from "../vendor/htm-preact.js";
import { call } from "../api.js";
import { Problem, plural } from "../words.js";
import { CameraCanvas, CameraChoice, GroundCanvas, Handle, rounded } from "./canvases.js";

const SETTLE_MS = 300;

// The service's verdict on each camera. It is asked again, one camera at a time, once the draft has stopped changing.
export function useChecks(draft) {
  const [checks, setChecks] = useState({});
  const asked = useRef({});
  useEffect(() => {
    let current = true;
    const timer = setTimeout(async () => {
      const outlines = Object.entries(draft.zones).map(([name, zone]) => [name, zone.polygon]);
      const keyOf = (name) => JSON.stringify([draft.cameras[name], outlines]);
      const changedItself = (name) => !asked.current[name]?.startsWith(`[${JSON.stringify(draft.cameras[name])}`);
      for (const name of Object.keys(draft.cameras).sort((a, b) => changedItself(b) - changedItself(a))) {
        if (asked.current[name] === keyOf(name)) continue;
        const enough = (draft.cameras[name].points?.length ?? 4) >= 4;
        const check = enough ? await call("setup/check", { json: { draft, camera: name } }).catch(({ message }) => ({ problem: message })) : {};
        if (!current) return;
        if (Number.isInteger(check.suspect)) check.problem = `Point ${check.suspect} doesn't agree with the others. Move it or remove it.`;
        asked.current[name] = keyOf(name);
        setChecks((last) => ({ ...last, [name]: check }));
      }
    }, SETTLE_MS);
    return () => ((current = false), clearTimeout(timer));
  }, [draft]);
  return checks;
}

function Verdict({ points, check }) {
  if (points?.length < 4) return html`<p>${plural(4 - points.length, "more point")} to go. Six or more, spread over all the ground, are best.</p>`;
  if (!check?.picture || check.problem) return html`<${Problem} text=${check?.problem} />`;
  return html`
    <p class="verdict">
      The camera is ${check.height_m} m up${points && `, and the worst point is ${Math.max(...check.errors_m).toFixed(2)} m off`}.
      Check that the squares are one metre, and the yellow figures as tall as people. ${points?.length < 6 && "So few points can hide a mistake."}
    </p>
  `;
}

export function PointStep({ draft, change, checks, unscaled }) {
  const [name, choose] = useState(Object.keys(draft.cameras)[0]);
  const [half, setHalf] = useState({}); // of the next pair
  const typed = useRef();
  const camera = draft.cameras[name];
  useEffect(() => void (half.pixel && !draft.plan && typed.current?.focus()), [half]);
  if (!camera) return html`<p>Add a camera first.</p>`;
  if (unscaled) return html`<p class="problem">Set the floor plan's scale first, or every distance would be wrong.</p>`;

  const [check, points] = [checks[name], camera.points ?? []];
  const edit = (work) => change((next) => work(next.cameras[name].points));
  const pick = (part) => {
    const pair = { ...half, ...part };
    if (pair.pixel && pair.world) edit((list) => list.push({ pixel: pair.pixel, world: pair.world }));
    setHalf(pair.pixel && pair.world ? {} : pair);
  };
  const surface = (key, digits) =>
    camera.points && {
      onPick: (point) => pick({ [key]: rounded(point, digits) }),
      onDrag: (index, point) => edit((list) => list[index][key].splice(0, 2, ...rounded(point, digits))),
    };
  const handles = (key, labelled) => ({ at }) => html`
    ${points.map((point, index) => html`<${Handle} at=${at(point[key])} id=${index} label=${labelled ? index : undefined} tone=${index === check?.suspect ? "wrong" : ""} />`)}
    ${half[key] && html`<${Handle} at=${at(half[key])} label=${points.length} tone="waiting" />`}
  `;
  const number = (index, key, axis, title) => html`
    <td><input type="number" step="any" aria-label="${title} of point ${index}" value=${Number(points[index][key][axis].toFixed(2))}
      onChange=${({ target }) => Number.isFinite(target.valueAsNumber) && edit((list) => (list[index][key][axis] = target.valueAsNumber))} /></td>
  `;
  const typePlace = (event) => {
    event.preventDefault();
    pick({ world: ["x", "y"].map((axis) => event.target.elements[axis].valueAsNumber) });
    event.target.reset();
  };
  const ground = (tools) => html`<path class="shape covers" d=${tools.path(check?.covers ?? [])} />${handles("world", true)(tools)}`;
  return html`
    <div class="side-by-side">
      <div class="panel">
        <${CameraChoice} draft=${draft} name=${name} choose=${(next) => (choose(next), setHalf({}))} />
        ${camera.points
          ? html`<p><b>${half.pixel ? `Now ${draft.plan ? "click the same mark on the plan" : "type where it is"}.` : "Click a mark on the ground in the picture."}</b> Points can be dragged.</p>`
          : html`<p>This camera is calibrated in the site file, and can be changed only there.</p>`}
        ${half.pixel &&
        html`
          <form class="bar" onSubmit=${typePlace}>
            <label>x, m <input name="x" type="number" step="any" required ref=${typed} /></label>
            <label>y, m <input name="y" type="number" step="any" required /></label>
            <button>Add</button>
          </form>
        `}
        <${Verdict} points=${camera.points} check=${check} />
        ${points.length > 0 &&
        html`
          <table>
            <thead><tr><th></th><th>x, m</th><th>y, m</th><th>Error</th><th></th></tr></thead>
            <tbody>
              ${points.map(
                (_, index) => html`
                  <tr>
                    <th scope="row">${index}</th>
                    ${number(index, "world", 0, "x")}${number(index, "world", 1, "y")}
                    <td>${check?.errors_m?.length === points.length && `${check.errors_m[index]?.toFixed(2) ?? "∞"} m`}</td>
                    <td><button aria-label="Remove point ${index}" onClick=${() => edit((list) => list.splice(index, 1))}>✕</button></td>
                  </tr>
                `,
              )}
            </tbody>
          </table>
        `}
      </div>
      <${CameraCanvas} camera=${camera} picture=${check?.picture} draw=${handles("pixel", !check?.picture)} ...${surface("pixel", 1)} />
      <${GroundCanvas} plan=${draft.plan} focus=${check?.covers} draw=${ground} ...${surface("world", 2)} />
    </div>
  `;
}
