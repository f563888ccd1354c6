// Sends a broadcast, and replays slowly the cables that it really crossed.

import { act } from "./connection.js";
import { byId, onSubmit, write } from "./page.js";

// All in milliseconds.
const EACH_CROSSING = 140;
const LONGEST_REPLAY = 12_000;
const LINGER = 5_000;

let latest = null;

// `draw` takes the picture's `trail`, or null when the replay is over.
export function setUpBroadcast(firstServer, draw) {
  byId("broadcast-source").value = firstServer;
  onSubmit("broadcast-form", async () => {
    write("broadcast", "sending", "quiet");
    const broadcast = await act({ do: "broadcast", source: byId("broadcast-source").value });
    write("broadcast", broadcast?.summary ?? "", broadcast?.ok ? "good" : "bad");
    if (broadcast) replay(broadcast, draw);
  });
}

function replay(broadcast, draw) {
  latest = broadcast;
  const { crossings, reached } = broadcast;
  const began = performance.now();
  const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches || !crossings.length;
  const duration = Math.min(crossings.length * EACH_CROSSING, LONGEST_REPLAY);

  function frame() {
    if (latest !== broadcast) return;
    const share = isStill ? 1 : Math.min((performance.now() - began) / duration, 1);
    draw({ crossings, reached, progress: share * crossings.length });
    if (share < 1) requestAnimationFrame(frame);
    else setTimeout(() => latest === broadcast && draw(null), LINGER);
  }
  frame();
}
