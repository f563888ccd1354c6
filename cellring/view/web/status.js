// The heading, the controller's panel, and the banner that says when the lab is gone.

import { act } from "./connection.js";
import { byId, counted, element, onClick, write } from "./page.js";

let isStartable = false;

export function setUpStatus(lab) {
  document.title = `${lab.spec} · cellring`;
  write("title", `${lab.spec} · lab ${lab.name}`);
  onClick("switch-controller", () =>
    act({ do: isStartable ? "start controller" : "stop controller" }),
  );
  onClick("check", () => act({ do: "check" }));
}

export function showStatus(lab, { controller, faults, problems, rules, settled }) {
  const hasController = controller !== "none";
  let state = hasController ? `controller ${controller}` : "no controller";
  if (!settled) state = "controller at work";
  const summary = `${faults.length ? counted(faults.length, "fault") : "no faults"}, ${state}`;
  write("summary", summary, faults.length || problems.length ? "bad" : "good");

  const withRules = rules === null ? "" : `, ${counted(rules, "rule")}`;
  write(
    "controller",
    hasController ? `${lab.controlled_by}: ${controller}${withRules}` : lab.controlled_by,
  );
  // What is under way comes last. It is left out, or the panels would jump at each fault.
  const lasting = settled ? problems : problems.slice(0, -1);
  byId("problems").replaceChildren(...lasting.map((problem) => element("li", {}, problem)));
  isStartable = controller !== "running";
  write("switch-controller", isStartable ? "Start controller" : "Stop controller");
  byId("switch-controller").hidden = !hasController;
}

export function showTrouble(text) {
  write("banner", text ?? "");
  byId("banner").hidden = !text;
}

export function showEnd(text) {
  showTrouble(text);
  for (const id of ["summary", "controller", "problems"]) write(id, "");
  document.body.classList.add("ended");
  for (const controls of document.querySelectorAll("[data-needs-lab]")) controls.disabled = true;
}
