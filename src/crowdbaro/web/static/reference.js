// The HTTP API, drawn from its OpenAPI document.
import { html, useEffect, useState } from "./vendor/htm-preact.js";
import { call } from "./api.js";
import { Problem } from "./words.js";

const nameOf = (schema) => schema.$ref?.split("/").at(-1);
const typeOf = (schema) =>
  nameOf(schema) ?? schema.anyOf?.map(typeOf).join(" or ") ?? schema.enum?.map(JSON.stringify).join(" or ") ?? (schema.items ? `list of ${typeOf(schema.items)}` : (schema.format ?? schema.type));
const bodyOf = (part) => part?.content?.["application/json"]?.schema;

const Fields = ({ fields }) =>
  fields.length > 0 &&
  html`<table><tbody>${fields.map(
    ({ name, schema, required }) => html`<tr><th scope="row"><code>${name}</code></th><td>${typeOf(schema)}</td><td>${required ? "required" : "default" in schema && `default ${JSON.stringify(schema.default)}`}</td><td>${schema.description}</td></tr>`,
  )}</tbody></table>`;

const propertiesOf = ({ properties = {}, required = [] }) => Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) }));

export function Reference() {
  const [api, setApi] = useState(null);
  const [problem, setProblem] = useState(null);
  useEffect(() => void call("openapi.json").then(setApi, (error) => setProblem(error.message)), []);
  if (!api) return html`<main><${Problem} text=${problem} /></main>`;
  const { schemas } = api.components;
  const operation = (path, method, { description, parameters = [], requestBody, responses }) => html`
    <article>
      <h3><code>${method.toUpperCase()} ${path}</code></h3>
      <p>${description} ${bodyOf(responses[200])?.$ref && `It answers with ${nameOf(bodyOf(responses[200]))}.`}</p>
      <${Fields} fields=${[...parameters, ...propertiesOf(schemas[nameOf(bodyOf(requestBody) ?? {})] ?? {})]} />
    </article>
  `;
  return html`
    <main class="reference">
      <p>Version ${api.info.version}. Bodies are JSON. For tools: <a href="api/openapi.json">openapi.json</a></p>
      <h2>Requests</h2>
      ${Object.entries(api.paths).map(([path, methods]) => Object.entries(methods).map((each) => operation(path, ...each)))}
      <h2>Types</h2>
      ${Object.entries(schemas).map(([name, schema]) => html`<details><summary>${name}</summary><${Fields} fields=${propertiesOf(schema)} /></details>`)}
    </main>
  `;
}
