// Joins the picture and the panels to the lab's news.

import { setUpBroadcast } from "./broadcast.js";
import { fetchLab, followNews } from "./connection.js";
import { showEvents } from "./events.js";
import { offerForFault, setUpFaults, showFaults, toggleFault } from "./faults.js";
import { byId } from "./page.js";
import { pickEnd, setUpProbe, showPath, showProbe } from "./probe.js";
import { setUpStatus, showEnd, showStatus, showTrouble } from "./status.js";

const LEAST_FULL_LOAD = 1; // Mbit/s, so that keepalives do not look like heavy traffic

const lab = await fetchLab();
const servers = lab.scene.nodes.filter((node) => node.kind === "server").map((node) => node.name);
const known = { situation: { faults: [], rings: [] }, load: {}, path: null, ended: false };
let trail = null;

const picture = new FabricPicture(byId("picture"), lab.scene, {
  title: lab.spec,
  fill: true,
  onPick: pick,
  onFind: (name) => offerForFault(name, picture.describe(name)),
});

function clickMode() {
  return document.querySelector("[name=click]:checked").value;
}

function pick(name) {
  if (byId("click-mode").disabled) return;
  if (clickMode() === "pick") picture.highlight(pickEnd(name, servers.includes(name)));
  else toggleFault(name, clickMode() === "silent");
}

function draw() {
  const { situation, load, path } = known;
  picture.show({
    faults: situation.faults,
    rings: byId("show-ring").checked ? situation.rings : [],
    load: byId("show-load").checked ? load : {},
    load_unit: "Mbit/s",
    full_load: LEAST_FULL_LOAD,
    paths: path ? [{ name: path.ends.join(" to "), nodes: path.nodes }] : [],
    trail,
  });
}

function onNews(news) {
  Object.assign(known, news);
  if ("situation" in news) {
    showStatus(lab, news.situation);
    showFaults(news.situation.faults);
  }
  if ("events" in news) showEvents(news.events);
  if ("probe" in news) showProbe(news.probe);
  if ("path" in news) showPath(news.path);
  if ("trouble" in news) showTrouble(news.trouble);
  if (known.ended) showEnd(`Lab ${lab.name} has ended. This is how it last stood.`);
  draw();
}

function onLost() {
  if (!known.ended) showEnd("The view has lost its server. Reload, or run `cellring view` again.");
}

setUpStatus(lab);
setUpFaults(() => clickMode() === "silent");
setUpProbe();
setUpBroadcast(servers[0], (next) => {
  trail = next;
  draw();
});
byId("layers").addEventListener("change", draw);
followNews(onNews, onLost);
