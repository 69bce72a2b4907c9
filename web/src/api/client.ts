/** HTTP to the daemon. URLs are relative, so that a proxy may put the UI under any path. */

export type Parameters = Record<string, string | number | string[] | undefined>;

export class ApiError extends Error {
  /** `status` is 0 when the daemon did not answer. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }

  /** A proxy answers 502 to 504 for a daemon that is gone. */
  get isUnreachable() {
    return [0, 502, 504].includes(this.status);
  }
}

export function apiUrl(route: string, parameters: Parameters = {}): string {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values ?? []].flat()) query.append(name, String(value));
  }
  return `api/v1/${route}?${query}`.replace(/\?$/, "");
}

let inFlight = 0;

export const isBusy = () => inFlight > 0;

async function send(url: string, options: RequestInit = {}): Promise<Response> {
  const response = await fetch(url, options).catch(() => undefined);
  if (!response) throw new ApiError("The daemon does not answer.", 0);
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new ApiError(body.error ?? `The daemon answered ${response.status}.`, response.status);
}

export async function get<T>(url: string, signal?: AbortSignal): Promise<T> {
  inFlight++;
  try {
    return await (await send(url, { signal })).json();
  } finally {
    inFlight--;
  }
}

function posting(route: string, body: object, signal?: AbortSignal): Promise<Response> {
  const headers = { "Content-Type": "application/json" };
  return send(apiUrl(route), { method: "POST", headers, body: JSON.stringify(body), signal });
}

export async function post<T>(route: string, body: object, signal?: AbortSignal): Promise<T> {
  return (await posting(route, body, signal)).json();
}

export async function postForText(route: string, body: object, signal?: AbortSignal) {
  return (await posting(route, body, signal)).text();
}

export function saveFile(name: string, content: Blob) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** A plain link would save the daemon's refusal as if it were the file. */
export async function download(url: string) {
  const response = await send(url);
  const name = /filename="(.*)"/.exec(response.headers.get("Content-Disposition") ?? "")?.[1];
  saveFile(name ?? "jstrata", await response.blob());
}
