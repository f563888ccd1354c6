// The log of events, newest first.

import { byId, element } from "./page.js";

const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };

let lastShown = -1;

export function showEvents(events) {
  const list = byId("events");
  for (const { number, at, kind, text } of events.filter((event) => event.number > lastShown)) {
    const time = element("time", {}, new Date(1000 * at).toLocaleTimeString([], CLOCK));
    list.prepend(element("li", {}, time, element("span", { className: kind }, text)));
    lastShown = number;
  }
  while (list.children.length > events.length) list.lastChild.remove();
}
