// The panel that shows the path between two servers, and the loss of a probe between them.

import { act, complain } from "./connection.js";
import { byId, counted, element, onClick, onSubmit, write } from "./page.js";

const THINNEST_LOSS = 20; // percent of a bar's height, so that one lost packet shows

let firstPicked = null;

export function setUpProbe() {
  onSubmit("probe-form", start);
  onClick("stop-probe", () => act({ do: "stop probe" }));
}

function start() {
  act({
    do: "start probe",
    source: byId("probe-source").value,
    target: byId("probe-target").value,
  });
}

// The first click chooses the sender, and the second starts the probe. Returns the names to glow.
export function pickEnd(name, isServer) {
  if (!isServer) {
    complain(`${name} is not a server: pick a server`);
  } else if (firstPicked) {
    byId("probe-target").value = name;
    firstPicked = null;
    start();
  } else {
    firstPicked = name;
    byId("probe-source").value = name;
    byId("probe-target").value = "";
  }
  return firstPicked ? [firstPicked] : [];
}

export function showProbe(probe) {
  byId("probe").hidden = !probe;
  byId("stop-probe").disabled = !probe;
  if (!probe) return;
  const { ends, sent, lost, rate, history, delay_ms: delay } = probe;
  const outage = lost ? `, longest outage ${probe.longest_outage_ms.toLocaleString("en")} ms` : "";
  const loss = `${lost.toLocaleString("en")} lost of ${counted(sent, "packet")}${outage}`;
  write("loss", loss, lost ? "bad" : "good");
  const pace = probe.is_running ? `${rate} a second` : "ended";
  const lastDelay = delay === null ? "" : `, delay ${delay} ms`;
  write("probe-details", `${ends.join(" to ")}, ${pace}${lastDelay}`);
  byId("history").replaceChildren(...history.map((lostThen) => bar(lostThen / rate)));
}

function bar(lostShare) {
  const red = element("span");
  red.style.height = lostShare ? `${Math.max(100 * lostShare, THINNEST_LOSS)}%` : "0";
  return element("div", {}, red);
}

export function showPath(path) {
  if (!path) {
    write("path", "reading the bridges' rules", "quiet");
  } else if (path.delivered) {
    write("path", path.nodes.join(" → "), "");
  } else {
    write("path", [path.nodes.join(" → "), path.ending].filter(Boolean).join(": "), "bad");
  }
}
