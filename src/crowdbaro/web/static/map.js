// The site from above: its plan, its field, its zones and its motion.
import { html, useState } from "./vendor/htm-preact.js";
import { ScaleBar, Viewport } from "./viewport.js";
import { MARKS } from "./words.js";

const LAYERS = { density: "Density", pressure: "Pressure" };
const ARROW_PX = 20;
const LEAST_ARROW_SCALE = 1.5; // pixels to a metre; any less, and an arrow would hide whole zones
const LETTER_PX = 8.5;

function arrowPath({ at, scale }, [x, y, east, north], reach) {
  const speed = Math.hypot(east, north);
  const length = Math.max(7, reach * scale * Math.min(0.85, 0.4 + speed));
  const [u, v] = [east / speed, -north / speed];
  const [left, top] = at([x, y]);
  const barb = (side) => `${-5 * u + side * 3.5 * v} ${-5 * v - side * 3.5 * u}`;
  const tip = `${left + (u * length) / 2} ${top + (v * length) / 2}`;
  return `M${tip}l${-u * length} ${-v * length}M${tip}l${barb(1)}M${tip}l${barb(-1)}`;
}

// On a small screen, only as many as there is room for.
function arrows(tools, all, spacing) {
  if (tools.scale < LEAST_ARROW_SCALE) return "";
  const reach = spacing * Math.ceil(ARROW_PX / (spacing * tools.scale));
  const spread = new Map(all.map((each) => [`${Math.floor(each[0] / reach)} ${Math.floor(each[1] / reach)}`, each]));
  return [...spread.values()].map((each) => arrowPath(tools, each, reach)).join("");
}

function Zone({ zone, state, tools }) {
  const xs = zone.outline.map(([x]) => x);
  const alerting = state && state.order < 20;
  const fits = (Math.max(...xs) - Math.min(...xs)) * tools.scale > zone.name.length * LETTER_PX;
  const [x, y] = tools.at(zone.middle);
  return html`
    <path class="zone-outline ${alerting ? `is-${state.tone}` : ""}" d=${tools.path(zone.outline)}><title>${zone.name}</title></path>
    ${(fits || alerting) && html`<text class="zone-name ${alerting && !fits ? `alone is-${state.tone}` : ""}" x=${x} y=${y}>${alerting && `${MARKS[state.tone]} `}${fits && zone.name}</text>`}
  `;
}

// Without a `map`, nothing is known, and every zone is hatched.
export function SiteMap({ site, map, states }) {
  const [layer, setLayer] = useState("density");
  const draw = (tools) => {
    const { at, path, rectangle } = tools;
    const place = (tile) => ({ ...rectangle(tile.box), preserveAspectRatio: "none" });
    const zones = [...site.zones].sort((a, b) => (states[b.name]?.order ?? 99) - (states[a.name]?.order ?? 99));
    const outlines = (some) => some.map((zone) => path(zone.outline)).join("");
    const blind = new Set(map?.blind);
    return html`
      <pattern id="hatch" width="9" height="9" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
        <rect width="9" height="9" class="hatch-back" /><rect width="3" height="9" class="hatch-line" />
      </pattern>
      ${site.plan && html`<image class="plan" href="api/plan?${site.plan}" ...${rectangle(site.plan)} preserveAspectRatio="none" />`}
      <path class="closed" d=${site.closed.map((ring) => path(ring)).join("")} />
      ${map
        ? html`
            ${map.tiles.map((tile) => html`<image href=${tile[layer].colours} ...${place(tile)} />`)}
            <mask id="unseen">${map.tiles.map((tile) => html`<image href=${tile[layer].unseen} ...${place(tile)} style=${map.tiles.length > 1 ? { mixBlendMode: "screen" } : null} />`)}</mask>
            <rect class="unseen" ...${rectangle(site.field)} mask="url(#unseen)" />
            <path class="unseen" d=${outlines(zones.filter((zone) => blind.has(zone.name)))} />
            <path class="arrows" d=${arrows(tools, map.arrows, Math.max(1, ...map.tiles.flatMap(({ box }) => [box[2] / 32, box[3] / 32])))} />
          `
        : html`<path class="unseen" d=${outlines(zones)} />`}
      ${Object.values(site.lines).map((ends) => html`<path class="flow-line" d=${path(ends, false)} />`)}
      ${Object.entries(site.targets).map(([name, point]) => html`<text class="target" x=${at(point)[0]} y=${at(point)[1]}>${name}</text>`)}
      ${Object.entries(site.cameras ?? {}).map(
        ([name, [x, y, heading]]) => html`<path class="camera-mark" transform="translate(${at([x, y])}) rotate(${heading})" d="M0 4l-6-12h12z"><title>${name}</title></path>`,
      )}
      ${map?.marks.map((mark) => html`<circle class="mark" cx=${at(mark.at)[0]} cy=${at(mark.at)[1]} r="13" />`)}
      ${zones.map((zone) => html`<${Zone} zone=${zone} state=${states[zone.name]} tools=${tools} />`)}
      <${ScaleBar} ...${tools} />
    `;
  };
  return html`
    <section class="site-map">
      <div class="bar">
        <h2>Map</h2>
        <div class="switch" role="group" aria-label="What the map shows">
          ${Object.entries(LAYERS).map(([key, name]) => html`<button aria-pressed=${layer === key} onClick=${() => setLayer(key)}>${name}</button>`)}
        </div>
        <ul class="legend">
          <li><i class="below" />below warning</li>
          <li><i class="warning" />◆ warning</li>
          <li><i class="critical" />▲ critical</li>
          <li><i class="unknown" />not seen</li>
        </ul>
      </div>
      <${Viewport} box=${site.field} upward label="Map of the site" draw=${draw} />
    </section>
  `;
}
