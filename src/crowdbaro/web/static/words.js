// How alerts, figures and times are put into words.
import { html } from "./vendor/htm-preact.js";

export const KINDS = { pressure: "Pressure", sway: "Sway", density: "Density", blind: "Blind", storage: "Disk", drill: "DRILL" };
export const MARKS = { critical: "▲", warning: "◆", unknown: "?", drill: "●", lost: "✕", calm: "" };
const KIND_ORDER = Object.keys(KINDS);
const COMPASS = "↑↗→↘↓↙←↖";

export const toneOf = (alert) => (alert.drill ? "drill" : alert.level);
// Lower is worse. A drill never stands before a real alert.
export const rank = (alert) => (alert.level === "critical" && !alert.drill ? 0 : 10) + KIND_ORDER.indexOf(alert.kind);
// Among equals the newest comes first, so that it is in view.
export const worstFirst = (a, b) => rank(a) - rank(b) || Date.parse(b.since ?? b.time) - Date.parse(a.since ?? a.time);
export const unanswered = (alert) => alert.state === "firing" && !alert.acknowledged && !alert.shelved;
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const arrow = (degrees) => COMPASS[Math.round(degrees / 45) % 8];
export const duration = (seconds) => (seconds < 90 ? `${Math.max(0, Math.round(seconds))} s` : `${Math.round(seconds / 60)} min`);
export const figure = (value, digits) => (value === null ? html`<span class="unknown-value">unknown</span>` : value.toFixed(digits));
export const Problem = ({ text }) => text && html`<p class="problem" role="alert">${text}</p>`;
