// Talking to the member that served the page. What a view starts ends with its signal.

const RETRY_MILLIS = 1000;
const PATIENCE_MILLIS = 8000;

/**
 * What a view is given. `complain` takes an empty text once all is well again.
 * @typedef {{signal: AbortSignal, bus: string, complain: (text: string) => void}} Context
 */

/** The server has answered, and said no. */
export class Refusal extends Error {}

/**
 * Relative, so that it works behind a proxy, and without the login that the page's own address may hold.
 * @param {string} route
 * @param {Record<string, string>} query
 */
export function urlOf(route, query = {}) {
  const url = new URL(`api/${route}`, location.origin + location.pathname);
  url.search = new URLSearchParams(query).toString();
  return url;
}

/**
 * @param {URL} url
 * @param {string} [body] JSON, to be posted
 * @returns {Promise<any>}
 */
export async function ask(url, body) {
  const posting = body === undefined ? {} : { method: "POST", body, headers: { "Content-Type": "application/json" } };
  const response = await fetch(url, { ...posting, signal: AbortSignal.timeout(PATIENCE_MILLIS) });
  const reply = await response.json().catch(() => null);
  if (!response.ok || !reply) throw new Refusal(reply?.error ?? `The server answered ${response.status}`);
  return reply;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Refusal ? error.message : "The server does not answer";
}

/**
 * Runs `refresh` again and again, one at a time, and not while the page is out of sight.
 * @param {Omit<Context, "bus">} context
 * @param {number} millis
 * @param {() => Promise<void>} refresh
 */
export async function poll({ signal, complain }, millis, refresh) {
  while (!signal.aborted) {
    try {
      if (!document.hidden) await refresh();
      if (!signal.aborted) complain("");
    } catch (error) {
      // The page as a whole says when the server is away.
      if (error instanceof Refusal && !signal.aborted) complain(error.message);
    }
    await new Promise((resolve) => setTimeout(resolve, millis));
  }
}

/**
 * Follows a feed, and connects again whenever it ends.
 * @param {Omit<Context, "bus">} context
 * @param {Record<string, string>} query
 * @param {(news: any, isFirst: boolean) => void} take
 */
export function follow(context, query, take) {
  const { signal, complain } = context;
  if (signal.aborted) return;
  const socket = new WebSocket(urlOf("feed", query).href.replace(/^http/, "ws"));
  const close = () => socket.close();
  let isFirst = true;
  signal.addEventListener("abort", close);
  socket.onmessage = (event) => {
    const news = JSON.parse(event.data);
    complain(news.error ?? "");
    if (!news.error) take(news, isFirst);
    isFirst = false;
  };
  socket.onclose = () => {
    signal.removeEventListener("abort", close);
    // A browser does not tell a page why a WebSocket was refused.
    if (isFirst && !signal.aborted)
      ask(urlOf("feed", query)).catch((error) => error instanceof Refusal && complain(error.message));
    setTimeout(() => follow(context, query, take), RETRY_MILLIS);
  };
}
