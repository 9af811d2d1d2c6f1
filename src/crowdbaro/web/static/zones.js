// The zones, worst first, each against its own levels.
import { Component, html } from "./vendor/htm-preact.js";
import { KINDS, MARKS, arrow, duration, figure, toneOf, rank } from "./words.js";

const TREND = { leastSamples: 20, width: 90, height: 26 };
const STANDING_M_S = 0.1;
const MAX_ROWS = 150; // the worst; a browser can't keep up with a thousand
const COUNTERFLOW = 0.2;

// For each zone: a tone, the words for it, and an order in which lower is worse. `firing` comes worst first.
export function zoneStates(site, readings, firing) {
  const limits = Object.fromEntries(site.zones.map((zone) => [zone.name, zone.limits]));
  const ofZones = new Map();
  for (const alert of firing) if (alert.kind !== "storage") ofZones.set(alert.zone, [...(ofZones.get(alert.zone) ?? []), alert]);
  const stateOf = (reading) => {
    const own = ofZones.get(reading.zone) ?? [];
    const { density, pressure } = limits[reading.zone] ?? {};
    if (own.length) return { tone: toneOf(own[0]), text: own.map((alert) => KINDS[alert.kind]).join(", "), order: rank(own[0]) };
    if (reading.count === null) return { tone: "unknown", text: "Not measured", order: 20 };
    if (pressure && reading.pressure_max === null) return { tone: "unknown", text: "Pressure unknown", order: 21 };
    // In coarse steps, or calm zones would trade places all the time.
    const nearness = Math.max(reading.density_max / (density?.[0] ?? Infinity), reading.turbulence_max / (pressure?.[0] ?? Infinity));
    return { tone: "calm", text: "No alert", order: 40 - Math.min(10, Math.floor(nearness * 4)) };
  };
  return Object.fromEntries(readings.map((reading) => [reading.zone, stateOf(reading)]));
}

// The last three minutes, with a gap wherever it was unknown.
class Trend extends Component {
  shouldComponentUpdate({ trends, limits }) {
    return trends !== this.props.trends || limits !== this.props.limits;
  }

  render({ trends, zone, column, limits }) {
    if (!trends || !limits) return null;
    const values = trends.map((sample) => sample[zone]?.[column] ?? null);
    const top = Math.max(limits[1] * 1.15, ...values);
    const y = (value) => (TREND.height * (1 - value / top)).toFixed(1);
    const x = (index) => (TREND.width * (1 - (values.length - 1 - index) / Math.max(TREND.leastSamples, values.length - 1))).toFixed(1);
    const line = values.map((value, index) => (value === null ? "" : `${(values[index - 1] ?? null) === null ? "M" : "L"}${x(index)} ${y(value)}`));
    return html`
      <svg class="trend" viewBox="0 -1 ${TREND.width} ${TREND.height + 2}" preserveAspectRatio="none" role="img" aria-label="warning at ${limits[0]}, critical at ${limits[1]}">
        <path class="level" d="M0 ${y(limits[0])}H${TREND.width}" stroke-dasharray="2 3" />
        <path class="level" d="M0 ${y(limits[1])}H${TREND.width}" />
        <path d=${line.join("")} />
      </svg>
    `;
  }
}

function movement({ count, speed_m_s, direction_deg, counterflow }) {
  if (speed_m_s === null) return count !== null && count < 0.5 ? "empty" : figure(null);
  if (speed_m_s < STANDING_M_S) return "standing";
  return `${counterflow >= COUNTERFLOW ? "⇄" : direction_deg === null ? "" : arrow(direction_deg)} ${speed_m_s.toFixed(1)} m/s`;
}

function Row({ reading, state, limits, trends, live }) {
  const { zone, time_to_limit_s } = reading;
  return html`
    <tr>
      <th scope="row">${zone}${reading.coverage < 0.995 && html`<small>${Math.floor(reading.coverage * 100)}% seen</small>`}</th>
      <td>${live ? html`<span class="state ${state.tone}">${MARKS[state.tone]} ${state.text}</span>` : "Out of date"}</td>
      <td>${figure(reading.count, 0)}</td>
      <td>
        <div class="measure">${figure(reading.density_max, 1)}<${Trend} trends=${trends} zone=${zone} column=${0} limits=${limits?.density} /></div>
        ${time_to_limit_s > 0 && html`<small>↗ next level in ${duration(time_to_limit_s)}</small>`}
      </td>
      <td><div class="measure">${figure(reading.turbulence_max, 3)}<${Trend} trends=${trends} zone=${zone} column=${1} limits=${limits?.pressure} /></div></td>
      <td class="moving">${movement(reading)}</td>
    </tr>
  `;
}

export function Zones({ site, readings, states, trends, live, lines = [] }) {
  const limits = Object.fromEntries(site.zones.map((zone) => [zone.name, zone.limits]));
  const sorted = [...readings].sort((a, b) => states[a.zone].order - states[b.zone].order);
  return html`
    <section class="zones" tabindex="0" aria-label="Zones">
      <table>
        <thead>
          <tr>
            <th>Zone</th><th>State</th><th>People</th>
            <th>Density <small>peak, /m²</small></th>
            <th>Pressure <small>that alerts, /s²</small></th>
            <th class="moving">Moving</th>
          </tr>
        </thead>
        <tbody>
          ${sorted.slice(0, MAX_ROWS).map((each) => html`<${Row} key=${each.zone} reading=${each} state=${states[each.zone]} limits=${limits[each.zone]} trends=${trends} live=${live} />`)}
        </tbody>
      </table>
      ${sorted.length > MAX_ROWS && html`<p class="line quiet">${sorted.length - MAX_ROWS} more zones, none worse than these, are on the map.</p>`}
      ${lines.map(({ line, forward_per_s, backward_per_s }) => {
        const perMinute = (flow) => figure(flow === null ? null : flow * 60, 0);
        return html`<p class="line">Over <b>${line}</b>, people a minute: ${perMinute(forward_per_s)} forward, ${perMinute(backward_per_s)} back</p>`;
      })}
    </section>
  `;
}
