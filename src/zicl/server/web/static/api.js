/** A failure that is for the person to read, unlike a fault in this code. */
export class Failure extends Error {}

async function request(method, path, options) {
  const response = await fetch(path, { method, ...options }).catch(() => {
    throw new Failure("The server cannot be reached. Is zicl still running?");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  throw new Failure(reply.error ?? `The server answered ${response.status}.`);
}

function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return `${path}?${new URLSearchParams(given)}`;
}

export async function get(path, query = {}) {
  return (await request("GET", withQuery(path, query), { cache: "no-store" })).json();
}

export async function send(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(method, path, { headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

export async function upload(path, file) {
  const headers = { "Content-Type": "application/octet-stream" };
  return (await request("POST", withQuery(path, { name: file.name }), { headers, body: file })).json();
}

/** Fetched rather than linked, so that a failure is shown and not saved as the file. */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await request("GET", path)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
