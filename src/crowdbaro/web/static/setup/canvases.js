// The two surfaces that setup draws on: a camera's picture, in its pixels, and the ground, in metres.
import { html } from "../vendor/htm-preact.js";
import { ScaleBar, Viewport, roundLength } from "../viewport.js";

const EMPTY_GROUND = [-25, -20, 50, 40];

export const pictureOf = (ticket) => `api/setup/picture?ticket=${encodeURIComponent(ticket)}`;
export const rounded = (point, digits) => point.map((value) => Number(value.toFixed(digits)));
export const freeName = (stem, taken) => `${stem}${Array.from({ length: Object.keys(taken).length + 1 }, (_, index) => index + 1).find((number) => !(`${stem}${number}` in taken))}`;

export const Handle = ({ at, id, label, tone = "" }) => html`
  <circle class="handle ${tone}" cx=${at[0]} cy=${at[1]} r="7" data-handle=${id} />
  ${label !== undefined && html`<text class="handle-name" x=${at[0] + 10} y=${at[1] - 8}>${label}</text>`}
`;

export const CameraChoice = ({ draft, name, choose }) =>
  Object.keys(draft.cameras).length > 1 &&
  html`<label>Camera <select value=${name} onChange=${({ target }) => choose(target.value)}>${Object.keys(draft.cameras).map((each) => html`<option>${each}</option>`)}</select></label>`;

export function CameraCanvas({ camera, picture, draw, ...rest }) {
  const box = [0, 0, ...camera.image_size];
  const whole = (tools) => html`<image href=${picture ?? pictureOf(camera.ticket)} ...${tools.rectangle(box)} preserveAspectRatio="none" />${draw(tools)}`;
  return html`<${Viewport} key=${camera.ticket} box=${box} label="The camera's picture" draw=${whole} ...${rest} />`;
}

function gridLines({ from, path, scale, size }) {
  const step = roundLength(90 / scale);
  const [[west, north], [east, south]] = [from([0, 0]), from(size)];
  const marks = (low, high) => Array.from({ length: Math.ceil((high - low) / step) + 1 }, (_, index) => (Math.floor(low / step) + index) * step);
  return [...marks(west, east).map((x) => [[x, south], [x, north]]), ...marks(south, north).map((y) => [[west, y], [east, y]])].map((ends) => path(ends, false)).join("");
}

// Without a plan it shows a metre grid, around the `focus` points.
export function GroundCanvas({ plan, focus = [], draw, ...rest }) {
  let box = plan ? [plan.top_left[0], plan.top_left[1] - plan.size_m[1], ...plan.size_m] : EMPTY_GROUND;
  if (!plan && focus.length > 1) {
    const [low, high] = [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...focus.map((point) => point[axis]))));
    box = [low[0] - 5, low[1] - 5, high[0] - low[0] + 10, high[1] - low[1] + 10];
  }
  const whole = (tools) => html`
    ${plan ? html`<image href=${pictureOf(plan.ticket)} ...${tools.rectangle(box)} preserveAspectRatio="none" />` : html`<path class="grid" d=${gridLines(tools)} />`}
    ${draw(tools)}
    <${ScaleBar} ...${tools} />
  `;
  return html`<${Viewport} box=${box} upward label="The ground" draw=${whole} ...${rest} />`;
}
