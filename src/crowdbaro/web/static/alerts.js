// Alerts, and what an operator does about them.
import { html, useEffect, useRef, useState } from "./vendor/htm-preact.js";
import { call } from "./api.js";
import { KINDS, MARKS, Problem, clock, duration, toneOf, unanswered, worstFirst } from "./words.js";

const ENDED_SHOWN_MS = 15 * 60_000; // for an alert that ended before anyone acknowledged it
const MAX_CARDS = 100;
const FLOOD = 3;
const NAME_KEY = "crowdbaro.name";

// What wants an answer comes first, then what is being dealt with, then what is shelved or over.
export function listed({ alerts, time }) {
  const missed = (alert) => !alert.acknowledged && !alert.drill && Date.parse(time) - Date.parse(alert.time) < ENDED_SHOWN_MS;
  const stage = (alert) => (alert.state !== "firing" ? 3 : alert.shelved ? 2 : alert.acknowledged ? 1 : 0);
  return alerts.filter((alert) => alert.state === "firing" || alert.shelved || missed(alert)).sort((a, b) => stage(a) - stage(b) || worstFirst(a, b));
}

// Asks for whatever an action needs that isn't known yet.
function Dialog({ alert, action, me, send, close }) {
  const element = useRef();
  const [problem, setProblem] = useState(null);
  useEffect(() => element.current.showModal(), []);
  const submit = (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.target));
    if (fields.by) localStorage.setItem(NAME_KEY, fields.by);
    send(alert, action, fields).then(close, (error) => setProblem(error.message));
  };
  const [shelving, name] = [action === "shelf", localStorage.getItem(NAME_KEY) ?? ""];
  return html`
    <dialog ref=${element} onClose=${close} aria-labelledby="dialog-title">
      <form onSubmit=${submit}>
        <h2 id="dialog-title">${shelving ? "Shelve" : "Acknowledge"}: ${KINDS[alert.kind]} in ${alert.zone}</h2>
        ${!me.name && html`<label>Your name <input name="by" required maxlength="64" defaultValue=${name} autofocus=${!name} /></label>`}
        ${shelving
          ? html`
              <label>Reason <input name="reason" required maxlength="500" autofocus /></label>
              <label>For <select name="minutes">${[15, 5, 30, 60].map((minutes) => html`<option value=${minutes}>${minutes} minutes</option>`)}</select></label>
              <p class="quiet">It stays on the screen, silent. It sounds again when the time is up, or if it gets worse.</p>
            `
          : html`<label>Note <input name="note" maxlength="500" placeholder="optional" autofocus /></label>`}
        <${Problem} text=${problem} />
        <div class="buttons">
          <button class="main">${shelving ? "Shelve" : "Acknowledge"}</button>
          <button type="button" onClick=${close}>Cancel</button>
        </div>
      </form>
    </dialog>
  `;
}

function Alert({ alert, now, may, acknowledge, open, unshelve }) {
  const { acknowledged, shelved } = alert;
  const [firing, tone] = [alert.state === "firing", toneOf(alert)];
  const look = !firing || shelved ? "aside" : acknowledged ? `answered is-${tone}` : `${tone} ${alert.escalated ? "escalated" : ""}`;
  const since = alert.since ?? alert.time;
  return html`
    <li class="alert ${look}" data-kind=${alert.kind}>
      <div>
        <strong>${firing ? MARKS[tone] : "Ended:"} ${alert.zone}: ${KINDS[alert.kind]} ${alert.level}</strong>
        ${firing && alert.instruction && !["blind", "storage"].includes(alert.kind) && html`<p class="instruction">${alert.drill && "In a real alert: "}${alert.instruction}</p>`}
        <p>${alert.text}${firing && alert.where && `, at (${alert.where.join(", ")})`}</p>
        <p>
          Since ${clock(since)}${firing && `, for ${duration((Date.parse(now) - Date.parse(since)) / 1000)}`}
          ${alert.escalated && unanswered(alert) && html` · <b>ESCALATED: nobody has answered</b>`}
          ${acknowledged && ` · ✓ ${acknowledged.by}, ${clock(acknowledged.time)}${acknowledged.note && `: ${acknowledged.note}`}`}
          ${shelved && ` · Shelved until ${clock(shelved.until)} by ${shelved.by}: ${shelved.note}`}
        </p>
      </div>
      ${may &&
      html`
        <div class="buttons">
          ${!(shelved && !firing) && html`<button class=${acknowledged ? "" : "main"} onClick=${() => (acknowledged ? open("acknowledgement") : acknowledge())}>${acknowledged ? "Add a note" : "Acknowledge"}</button>`}
          ${shelved ? html`<button onClick=${unshelve}>Unshelve</button>` : firing && html`<button onClick=${() => open("shelf")}>Shelve</button>`}
        </div>
      `}
    </li>
  `;
}

export function Alerts({ update, me, live }) {
  const [asking, setAsking] = useState(null);
  const [problem, setProblem] = useState(null);
  const alerts = listed(update);
  const address = (alert, action) => `alerts/${encodeURIComponent(alert.id)}/${action}`;
  const send = (alert, action, fields) => call(address(alert, action), { json: action === "shelf" ? fields : { ...fields, level: alert.level } });
  const attempt = (promise) => promise.then(() => setProblem(null), (error) => setProblem(error.message));
  const acknowledgeEach = (some) => {
    const by = me.name ?? localStorage.getItem(NAME_KEY);
    return by ? attempt(Promise.all(some.map((alert) => send(alert, "acknowledgement", { by })))) : setAsking({ alert: some[0], action: "acknowledgement" });
  };
  // One lost switch blinds many zones. An alert about a crowd is always answered by itself.
  const blind = alerts.filter((alert) => alert.kind === "blind" && !alert.acknowledged && !alert.shelved);
  const card = (alert) => {
    const open = (action) => setAsking({ alert, action });
    const acknowledge = () => acknowledgeEach([alert]);
    const unshelve = () => attempt(call(address(alert, "shelf"), { method: "DELETE" }));
    return html`<${Alert} key=${alert.id} alert=${alert} now=${update.time} may=${live && me.role !== "viewer"} ...${{ acknowledge, open, unshelve }} />`;
  };
  const loudest = alerts.find(unanswered);
  return html`
    <section class="alerts" aria-label="Alerts">
      <p class="spoken" aria-live="assertive">${loudest && `${loudest.zone}: ${KINDS[loudest.kind]} ${loudest.level}. ${loudest.instruction ?? ""}`}</p>
      <${Problem} text=${problem} />
      ${blind.length >= FLOOD && live && me.role !== "viewer" && html`<button class="all" onClick=${() => acknowledgeEach(blind)}>Acknowledge all ${blind.length} blind alerts</button>`}
      <ul>${alerts.slice(0, MAX_CARDS).map(card)}</ul>
      ${alerts.length > MAX_CARDS && html`<p class="line">${alerts.length - MAX_CARDS} more follow as these are answered.</p>`}
      ${asking && html`<${Dialog} ...${asking} me=${me} send=${send} close=${() => setAsking(null)} />`}
    </section>
  `;
}
