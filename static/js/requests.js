// Requests for page fragments.

const TIMEOUT_MS = 15_000;
const SEND_TIMEOUT_MS = 30_000;

/** Fetches a fragment and throws on an error. */
export function get(url, { target = "", signal = AbortSignal.timeout(TIMEOUT_MS) } = {}) {
  return request(url, { signal, headers: { "HX-Request": "true", "HX-Target": target } }, []);
}

/** Posts form data. A refusal (409 or 422) is returned, because its body says why. */
export function post(url, data) {
  const options = { method: "POST", body: new URLSearchParams(data), signal: AbortSignal.timeout(SEND_TIMEOUT_MS) };
  return request(url, { ...options, headers: { "HX-Request": "true" } }, [409, 422]);
}

/** If the session has expired, reloads the page to show the login form. */
async function request(url, options, refusals) {
  const response = await fetch(url, options);
  if (response.headers.has("HX-Refresh")) location.reload();
  if (response.headers.has("HX-Refresh") || !(response.ok || refusals.includes(response.status))) {
    throw new Error(`The server answered ${response.status}.`, { cause: response.status });
  }
  return response;
}

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}
