// Step 1: add cameras, and see their pictures.
import { html } from "../vendor/htm-preact.js";
import { call } from "../api.js";
import { freeName, pictureOf } from "./canvases.js";

export function CameraStep({ draft, change, labels, remember, attempt, busy }) {
  const add = (form, request) =>
    attempt(async () => {
      const name = form.elements.name.value.trim();
      if (name in draft.cameras) throw new Error(`There is a camera called ${name} already.`);
      const added = await request();
      remember(added);
      change((next) => (next.cameras[name || freeName("camera", next.cameras)] = { ticket: added.ticket, image_size: added.size, points: [], masks: [] }));
      form.reset();
    });
  const byAddress = (event) => {
    event.preventDefault();
    add(event.target, () => call("setup/address", { json: { address: event.target.elements.address.value } }));
  };
  const byFile = ({ target }) => target.files.length && add(target.form, () => call("setup/video", { file: target.files[0] }));
  return html`
    <div class="side-by-side">
      <form class="panel" onSubmit=${byAddress}>
        <p>Add each camera that looks down on the crowd. It must stay fixed.</p>
        <label>Name <input name="name" maxlength="64" placeholder=${freeName("camera", draft.cameras)} /></label>
        <label>Its address <input name="address" required placeholder="rtsp://user:password@192.0.2.10/stream" autocomplete="off" /></label>
        <button class="main" disabled=${busy}>Add the camera</button>
        <label>Or try it with a video file <input type="file" accept="video/*,.mkv,.ts,.avi" disabled=${busy} onChange=${byFile} /></label>
      </form>
      <div class="tiles">
        ${Object.entries(draft.cameras).map(
          ([name, { ticket }]) => html`
            <figure key=${name}>
              <img src=${pictureOf(ticket)} loading="lazy" alt="The picture from ${name}" />
              <figcaption><b>${name}</b> <small>${labels[ticket]}</small> <button onClick=${() => change((next) => delete next.cameras[name])}>Remove ${name}</button></figcaption>
            </figure>
          `,
        )}
      </div>
    </div>
  `;
}
