// Calls to the service. A refusal becomes an Error whose message is fit to show.
export async function call(path, { method, json, file, timeoutMs = 30000 } = {}) {
  const options = { method: method ?? (json || file ? "POST" : "GET"), body: file ?? (json && JSON.stringify(json)) };
  if (json) options.headers = { "Content-Type": "application/json" };
  if (!file) options.signal = AbortSignal.timeout(timeoutMs);
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The service can't be reached.");
  });
  const body = await response.json().catch(() => null);
  if (!response.ok) throw new Error(body?.detail ?? `The service answered ${response.status}.`);
  return body;
}
