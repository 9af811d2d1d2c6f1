// A hub's areas, those in trouble first. Pictures and the past stay in each area, on its own page.
import { html } from "./vendor/htm-preact.js";

const TROUBLES_SHOWN = 3;

function Area({ name, heard, url, cameras, measuring, troubles, live }) {
  const tone = !live || !heard ? "unknown" : troubles.length ? "warning" : "";
  const state = !live ? "No connection" : heard ? `${measuring} of ${cameras} cameras measuring` : "Silent: its ground is not measured";
  const more = troubles.length - TROUBLES_SHOWN;
  return html`
    <li class="area ${tone}">
      <strong>${tone === "warning" ? "◆ " : tone && "? "}${url ? html`<a href=${url} target="_blank" rel="noreferrer">${name}</a>` : name}</strong>
      <p>${state}</p>
      ${live && troubles.slice(0, TROUBLES_SHOWN).map((text) => html`<p>${text}</p>`)}
      ${live && more > 0 && html`<p>and ${more} more</p>`}
    </li>
  `;
}

export function Areas({ areas, live }) {
  const order = (area) => (!area.heard ? 0 : area.troubles.length ? 1 : 2);
  return html`
    <section class="cameras">
      <h2>Areas ${live && html`<span class="quiet">${areas.filter((area) => area.heard).length} of ${areas.length} heard</span>`}</h2>
      <ul class="tiles areas" tabindex="0" aria-label="Areas">
        ${[...areas].sort((a, b) => order(a) - order(b)).map((area) => html`<${Area} key=${area.name} ...${area} live=${live} />`)}
      </ul>
    </section>
  `;
}
