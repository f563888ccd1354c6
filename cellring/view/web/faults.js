// The panel of faults, and what a click on the picture does to them.

import { act } from "./connection.js";
import { byId, element, onClick, onSubmit, write } from "./page.js";

let present = [];

export function setUpFaults(isSilent) {
  onSubmit("fault-form", (button) => {
    const name = byId("fault-name").value;
    act(
      button?.value === "restore"
        ? { do: "restore", name }
        : { do: "fail", name, silent: isSilent() },
    );
  });
  onClick("restore-all", () => act({ do: "restore all" }));
}

// A cable has a fault if either of its directions has one, and restoring the cable mends both.
export function toggleFault(name, silent) {
  const ends = (text) => text.split(/[->]/).sort().join();
  const hasFault = present.some((fault) => ends(fault.name) === ends(name));
  act(hasFault ? { do: "restore", name } : { do: "fail", name, silent });
}

// What the search has found is what the buttons act on, and its details are there without hover.
export function offerForFault(name, details) {
  byId("fault-name").value = name;
  write("found", details.join("; "));
}

export function showFaults(faults) {
  if (JSON.stringify(faults) === JSON.stringify(present)) return;
  present = faults;
  const list = byId("faults");
  const hadFocus = list.contains(document.activeElement);
  list.replaceChildren(...faults.map(row));
  if (hadFocus) (list.querySelector("button") ?? byId("restore-all")).focus();
}

function row(fault) {
  const { name } = fault;
  const onclick = () => act({ do: "restore", name });
  const button = element(
    "button",
    { type: "button", ariaLabel: `Restore ${name}`, onclick },
    "Restore",
  );
  return element(
    "li",
    {},
    element("span", { className: "bad" }, FabricPicture.inWords(fault)),
    button,
  );
}
