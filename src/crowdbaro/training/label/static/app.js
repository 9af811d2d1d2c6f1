import { request, Sheet } from "./sheet.js";
import { View } from "./view.js";

const GRAB_PX = 7;
const DRAG_PX = 4;
const byId = (id) => document.getElementById(id);
const canvas = document.querySelector("canvas");
const view = new View(canvas);
const list = byId("pictures");
const pictures = await (await request("api/pictures")).json();
let sheet = null;
let gesture = null;
let hidden = false;
let opening = null;

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const boxOf = (a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[0], b[0]), Math.max(a[1], b[1])];
const title = ({ name, labelled }) => `${labelled ? "✓" : "○"} ${name}`;

function say(text, failed = false) {
  Object.assign(byId("status"), { textContent: text, className: failed ? "failed" : "" });
}

function draw() {
  if (!sheet) return canvas.getContext("2d").reset();
  view.draw(hidden ? [] : (gesture?.heads ?? sheet.heads), gesture?.box);
  byId("zoom").value = `${view.zoom}×`;
  byId("count").value = `${sheet.heads.length} heads`;
  [byId("undo").disabled, byId("redo").disabled] = [!sheet.past.length, !sheet.future.length];
}

async function open(index) {
  await sheet?.settled();
  if (sheet?.unsaved || !pictures[index]) return void (list.selectedIndex = sheet?.index ?? list.selectedIndex);
  [sheet, gesture, list.selectedIndex] = [null, null, index];
  say("Opening…");
  const loading = (opening = Promise.all([
    request(`api/pictures/${index}/heads`).then((response) => response.json()),
    request(`api/pictures/${index}.jpg`).then(async (response) => createImageBitmap(await response.blob())),
  ]));
  try {
    const [heads, image] = await loading;
    if (loading !== opening) return;
    view.show(image);
    sheet = new Sheet(index, heads, (failure) => {
      pictures[index].labelled ||= !failure;
      list.options[index].text = title(pictures[index]);
      say(failure ? `Not saved: ${failure}` : "Saved", Boolean(failure));
      draw();
    });
    say(pictures[index].labelled ? "Saved" : "The model's guess, not saved");
  } catch (error) {
    say(error.message, true);
  }
  draw();
}

function nearest(point, within) {
  const gaps = sheet.heads.map((head) => distance(head.point, point));
  const index = gaps.reduce((best, gap, at) => (gap < gaps[best] ? at : best), 0);
  return gaps[index] <= within ? index : null;
}

function moved(index, to) {
  const { point, box } = sheet.heads[index];
  return sheet.heads.with(index, { ...sheet.heads[index], point: to, box: box?.map((edge, at) => edge + to[at % 2] - point[at % 2]) });
}

// A box goes to the head in its middle, or makes a new one.
function boxed(box) {
  const middle = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
  const index = nearest(middle, Math.min(box[2] - box[0], box[3] - box[1]) / 2);
  return index === null ? [...sheet.heads, { point: middle, box }] : sheet.heads.with(index, { point: sheet.heads[index].point, box });
}

function change(heads) {
  say("Saving…");
  sheet.change(heads);
}

const pointer = {
  pointerdown(event, at) {
    const head = nearest(at, GRAB_PX / view.scale);
    if (event.button === 2 && head !== null) change(sheet.heads.toSpliced(head, 1));
    if (event.button !== 0) return;
    gesture = { from: at, head, boxing: event.shiftKey, dragged: false };
    canvas.setPointerCapture(event.pointerId);
  },
  pointermove(event, at) {
    if (!gesture || !(gesture.dragged ||= distance(at, gesture.from) * view.scale > DRAG_PX)) return;
    if (gesture.boxing) gesture.box = boxOf(view.clamp(gesture.from), view.clamp(at));
    else if (gesture.head !== null) gesture.heads = moved(gesture.head, view.clamp(at));
    else view.centre = view.clamp(view.centre.map((centre, axis) => centre + gesture.from[axis] - at[axis]));
  },
  pointerup(event, at) {
    if (gesture?.box) change(boxed(gesture.box));
    else if (gesture?.heads) change(gesture.heads);
    else if (gesture && !gesture.dragged && gesture.head === null && !distance(at, view.clamp(at))) change([...sheet.heads, { point: at }]);
    gesture = null;
  },
  wheel(event, at) {
    event.preventDefault();
    view.zoomBy(event.deltaY < 0 ? 2 : 0.5, at);
  },
};
for (const [name, handle] of Object.entries(pointer)) {
  canvas.addEventListener(name, (event) => {
    if (!sheet || (name === "pointermove" && !gesture)) return;
    handle(event, view.toPicture(event));
    draw();
  });
}

const actions = {
  previous: () => open(list.selectedIndex - 1),
  next: () => open(list.selectedIndex + 1),
  undo: () => sheet?.undo(),
  redo: () => sheet?.redo(),
  in: () => sheet && view.zoomBy(2),
  out: () => sheet && view.zoomBy(0.5),
  accept: () => sheet?.save().then(actions.next),
};
const keys = { ArrowLeft: "previous", ArrowRight: "next", Enter: "accept", "+": "in", "=": "in", "-": "out" };
const shortcuts = { z: "undo", y: "redo", Z: "redo" };
for (const [id, act] of Object.entries(actions)) byId(id).onclick = () => (act(), draw());

onkeydown = (event) => {
  const action = (event.ctrlKey || event.metaKey ? shortcuts : keys)[event.key];
  if (action && !(event.key === "Enter" && event.target.matches("button"))) {
    event.preventDefault();
    actions[action]();
  }
  hidden = event.key === "h";
  draw();
};
onkeyup = () => ((hidden = false), draw());
onbeforeunload = (event) => void (sheet?.unsaved && event.preventDefault());
canvas.oncontextmenu = (event) => event.preventDefault();
new ResizeObserver(draw).observe(canvas);
list.append(...pictures.map((picture) => new Option(title(picture))));
list.onchange = () => open(list.selectedIndex);
open(Math.max(0, pictures.findIndex((picture) => !picture.labelled)));
