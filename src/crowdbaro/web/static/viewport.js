// A drawing that pans and zooms, by pointer or by keyboard, and on which places can be picked.
import { html, useLayoutEffect, useRef, useState } from "./vendor/htm-preact.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const DRAG_PX = 4;
const WHOLE = { zoom: 1, shift: [0, 0] };

// `box` is [x, y, width, height]. With `upward`, y grows up the screen. `draw` gets a way to put points on the screen.
export function Viewport({ box, upward, label, onPick, onDrag, draw }) {
  const element = useRef();
  const pressed = useRef();
  const [size, setSize] = useState([0, 0]);
  const [{ zoom, shift }, setView] = useState(WHOLE);
  const [byKeyboard, setByKeyboard] = useState(false);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setSize([contentRect.width, contentRect.height]));
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);

  const scale = zoom * 0.98 * Math.min(size[0] / box[2], size[1] / box[3]);
  const middle = [box[0] + box[2] / 2, box[1] + box[3] / 2];
  const scales = [scale, upward ? -scale : scale];
  const at = (point) => [0, 1].map((axis) => (point[axis] - middle[axis]) * scales[axis] + size[axis] / 2 + shift[axis]);
  const from = (pixel) => [0, 1].map((axis) => (pixel[axis] - size[axis] / 2 - shift[axis]) / scales[axis] + middle[axis]);
  const rectangle = ([x, y, width, height]) => {
    const [left, top] = at([x, upward ? y + height : y]);
    return { x: left, y: top, width: width * scale, height: height * scale };
  };
  const path = (points, closed = true) => (points.length ? `M${points.map(at).join("L")}${closed ? "z" : ""}` : "");

  const centre = size.map((side) => side / 2);
  const pixelOf = ({ clientX, clientY }) => {
    const { left, top } = element.current.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const zoomBy = (factor, around = centre) => {
    const next = Math.min(60, Math.max(0.2, zoom * factor));
    const fixed = around.map((value, axis) => value - centre[axis]);
    setView({ zoom: next, shift: shift.map((value, axis) => fixed[axis] + ((value - fixed[axis]) * next) / zoom) });
  };
  const handlers = {
    onPointerDown(event) {
      if (event.button) return;
      pressed.current = { pixel: pixelOf(event), shift, handle: event.target.dataset.handle };
      event.currentTarget.setPointerCapture(event.pointerId);
      setByKeyboard(false);
    },
    onPointerMove(event) {
      const start = pressed.current;
      if (!start) return;
      const moved = pixelOf(event).map((value, axis) => value - start.pixel[axis]);
      start.dragged ||= Math.hypot(...moved) > DRAG_PX;
      if (start.dragged && start.handle) onDrag(start.handle, from(pixelOf(event)));
      else if (start.dragged) setView({ zoom, shift: start.shift.map((value, axis) => value + moved[axis]) });
    },
    onPointerUp(event) {
      if (pressed.current && !pressed.current.dragged) onPick?.(from(pixelOf(event)));
      pressed.current = null;
    },
    onPointerCancel: () => (pressed.current = null),
    onWheel(event) {
      event.preventDefault();
      zoomBy(Math.exp(-event.deltaY / 500), pixelOf(event));
    },
    onKeyDown(event) {
      const step = ARROWS[event.key];
      if (step) setView({ zoom, shift: shift.map((value, axis) => value - step[axis] * (event.shiftKey ? 2 : 30)) });
      else if ("+=-".includes(event.key)) zoomBy(event.key === "-" ? 1 / 1.5 : 1.5);
      else if (event.key === "Enter") onPick?.(from(centre));
      else return;
      event.preventDefault();
      setByKeyboard(true);
    },
  };
  const keys = `Arrow keys move, plus and minus zoom${onPick ? ", and Enter picks the middle" : ""}.`;
  return html`
    <div class="viewport ${onPick ? "picking" : ""}" ref=${element}>
      <svg tabindex="0" role="application" aria-label="${label}. ${keys}" ...${handlers}>
        ${scale > 0 && draw({ at, from, path, rectangle, scale, size })}
        ${onPick && byKeyboard && html`<path class="crosshair" d="M${centre}m-14 0h28m-14-14v28" />`}
      </svg>
      <div class="zoom">
        <button type="button" aria-label="Zoom in" onClick=${() => zoomBy(1.5)}>+</button>
        <button type="button" aria-label="Zoom out" onClick=${() => zoomBy(1 / 1.5)}>−</button>
        ${(zoom !== 1 || shift.some(Boolean)) && html`<button type="button" onClick=${() => setView(WHOLE)}>Whole</button>`}
      </div>
    </div>
  `;
}

// The largest of 1, 2, 5, 10 and so on that is no more than `metres`.
export function roundLength(metres) {
  const power = 10 ** Math.floor(Math.log10(metres));
  return power * [5, 2, 1].find((digit) => digit * power <= metres * 1.0001);
}

export function ScaleBar({ scale, size }) {
  const metres = roundLength(140 / scale);
  return html`
    <path class="scale-bar" d="M12 ${size[1] - 16}v6h${metres * scale}v-6" />
    <text x="16" y=${size[1] - 18}>${metres} m</text>
  `;
}
