// Camera tiles. Only those on the screen are fetched, one at a time, so that forty cost no more than a few.
import { html, useEffect, useRef, useState } from "./vendor/htm-preact.js";

const BETWEEN_MS = 120;
const EVERY_MS = 1000; // at most, for one camera
const OLD_MS = 8000; // an older picture must not pass for a live one

function usePictures(container) {
  const [pictures, setPictures] = useState(new Map());
  useEffect(() => {
    let running = true;
    const [held, askedAt] = [new Map(), new Map()];
    const inView = (tile) => {
      const [own, around] = [tile, container.current].map((each) => each.getBoundingClientRect());
      return own.bottom > Math.max(0, around.top) && own.top < Math.min(innerHeight, around.bottom);
    };
    const next = async () => {
      if (!running) return held.forEach(({ address }) => URL.revokeObjectURL(address));
      const names = [...container.current.querySelectorAll("[data-camera]")].filter(inView).map((tile) => tile.dataset.camera);
      const [name] = names.sort((a, b) => (askedAt.get(a) ?? 0) - (askedAt.get(b) ?? 0));
      if (name && !document.hidden && Date.now() - (askedAt.get(name) ?? 0) > EVERY_MS) {
        askedAt.set(name, Date.now());
        const blob = await fetch(`api/cameras/${encodeURIComponent(name)}/heat.jpg`, { signal: AbortSignal.timeout(3000) })
          .then((response) => (response.ok ? response.blob() : null))
          .catch(() => null);
        URL.revokeObjectURL(held.get(name)?.address);
        held.set(name, { address: blob && URL.createObjectURL(blob), at: Date.now() });
        setPictures(new Map(held));
      }
      setTimeout(next, BETWEEN_MS);
    };
    next();
    return () => (running = false);
  }, []);
  return (name) => Date.now() - pictures.get(name)?.at < OLD_MS && pictures.get(name).address;
}

// `concern` gives each camera's order: those that see trouble come first, after those in trouble themselves.
export function Cameras({ cameras, live, concern }) {
  const container = useRef();
  const pictureOf = usePictures(container);
  const [large, setLarge] = useState(null);
  const order = (camera) => (camera.name === large ? -3 : camera.problem ? -2 : camera.remark ? -1 : concern(camera.name));
  const failing = cameras.filter((camera) => camera.problem).length;
  const tile = ({ name, problem, remark }) => {
    const picture = live && !problem && pictureOf(name);
    return html`
      <figure key=${name} data-camera=${live && !problem ? name : null} class=${name === large ? "large" : ""}>
        <button aria-pressed=${name === large} aria-label="Enlarge ${name}" onClick=${() => setLarge(name === large ? null : name)}>
          ${picture ? html`<img src=${picture} alt="Density seen by ${name}" />` : html`<div class="no-picture">${live && !problem ? "Waiting for a picture" : `No picture: ${live ? problem : "no connection"}`}</div>`}
        </button>
        <figcaption class=${live && (problem || remark) ? "warning" : ""}>${live && (problem || remark) && "◆ "}${name}${live && !problem && remark && `: ${remark}`}</figcaption>
      </figure>
    `;
  };
  return html`
    <section class="cameras">
      <h2>Cameras ${live && html`<span class="quiet">${cameras.length - failing} of ${cameras.length} measuring</span>`}</h2>
      <div class="tiles ${cameras.length > 8 ? "many" : ""}" ref=${container}>${[...cameras].sort((a, b) => order(a) - order(b)).map(tile)}</div>
    </section>
  `;
}
