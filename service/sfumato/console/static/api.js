// Calls the native API. A request is `{ path, method?, query?, json?, form? }`.

/** The server's address with any path prefix, which is where this file came from. */
export const BASE = new URL("..", import.meta.url).href.replace(/\/$/, "");

const TOKEN = `sfumato token for ${BASE}`;
const UNREACHABLE = "The server does not answer. Check that it is running, and try again.";

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN),
  keep: (value, inAllTabs) => (inAllTabs ? localStorage : sessionStorage).setItem(TOKEN, value),
  forget: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(TOKEN)),
};

/** A template tag that escapes each value: path`/v1/models/${name}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const get = (path, query) => send({ path, query });
export const post = (path, json) => send({ method: "POST", path, json });
export const put = (path, json) => send({ method: "PUT", path, json });
export const remove = (path) => send({ method: "DELETE", path });

/** The items of all pages of a list. */
export async function getAll(path, query) {
  const all = [];
  for (;;) {
    const { items, total } = await get(path, { ...query, offset: all.length, limit: 1000 });
    all.push(...items);
    if (!items.length || all.length >= total) return all;
  }
}

/** For `.catch`, where a thing's absence is no error. */
export function nullIfMissing(error) {
  if (error.status !== 404) throw error;
  return null;
}

export async function send(request, options) {
  const text = await (await sendForBlob(request, options)).text();
  return text ? JSON.parse(text) : null;
}

export async function sendForBlob(request, { credential, onProgress } = {}) {
  const sent = credential ?? token.get();
  const { status, response } = await exchange(request, sent, onProgress);
  if (status < 400) return response;
  // A late refusal of an earlier token must not end a newer sign-in.
  if (status === 401 && sent === token.get()) dispatchEvent(new Event("signedout"));
  const isProblem = response.type.includes("json");
  const problem = isProblem ? JSON.parse(await response.text()) : {};
  const detail = problem.detail ?? problem.error_description;
  throw new ApiError(detail ?? `The server, or a proxy before it, answered ${status}.`, status);
}

/** The `[name, value]` pairs that have a value. An array gives a pair for each of its items. */
export const pairs = (fields = {}) =>
  Object.entries(fields)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value != null);

export function withQuery(address, query) {
  const search = new URLSearchParams(pairs(query)).toString();
  return search ? `${address}?${search}` : address;
}

// `fetch` cannot tell how far an upload has come.
function exchange({ path, query, json, form, method }, credential, onProgress) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open(method ?? (json || form ? "POST" : "GET"), withQuery(BASE + path, query));
    call.setRequestHeader("Authorization", `Bearer ${credential}`);
    if (json) call.setRequestHeader("Content-Type", "application/json");
    call.responseType = "blob";
    call.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
    call.onload = () => resolve(call);
    call.onerror = () => reject(new ApiError(UNREACHABLE));
    call.send(form ? formData(form) : json && JSON.stringify(json));
  });
}

function formData(form) {
  const data = new FormData();
  for (const [name, value] of pairs(form)) data.append(name, value);
  return data;
}
