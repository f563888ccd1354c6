// Talks to the server. Addresses are relative to the page's own, so each carries the secret.

import { byId, write } from "./page.js";

const COMPLAINT_LASTS = 10_000; // milliseconds
let complaintTimer;

export async function fetchLab() {
  return (await fetch("lab.json")).json();
}

// Calls `onNews` with the topics that have changed. watcher.py lists them.
export function followNews(onNews, onLost) {
  const address = new URL("news", location.href);
  address.protocol = "ws:";
  const socket = new WebSocket(address);
  socket.addEventListener("message", (message) => onNews(JSON.parse(message.data)));
  socket.addEventListener("close", onLost);
}

// Asks for one of the actions in actions.py. If it cannot be done, says why and returns nothing.
export async function act(action) {
  complain("");
  try {
    const response = await fetch("actions", { method: "POST", body: JSON.stringify(action) });
    const isJson = response.headers.get("Content-Type").startsWith("application/json");
    const { result, error } = isJson ? await response.json() : { error: await response.text() };
    if (error) complain(error);
    return result;
  } catch {
    complain("the view gave no answer: see whether `cellring view` is still running");
    return undefined;
  }
}

export function complain(text) {
  write("complaint", text);
  byId("complaint").hidden = !text;
  clearTimeout(complaintTimer);
  if (text) complaintTimer = setTimeout(complain, COMPLAINT_LASTS, "");
}
