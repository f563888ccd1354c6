// Draws faults. Each kind differs in dash and sign as well as in colour, and has a tag in words.

const FAULT_LOOKS = {
  failed: { colour: COLOUR.red, dash: "6 4", words: "failed", sign: "M-3-3L3 3M-3 3L3-3" },
  silent: { colour: COLOUR.purple, dash: "2 3", words: "silently failed", sign: "M-4 0H4" },
  "one-way": {
    colour: COLOUR.purple,
    dash: "8 3 2 3",
    words: "failed one way",
    sign: "M-3-3L1 0L-3 3M3-3V3",
  },
  degraded: { colour: COLOUR.brown, dash: "12 3", words: "degraded", sign: "M-4 1Q-2-4 0 0T4-1" },
};
const SIGN_SIZE = 15; // pixels
const HALO = 15;
const TAG_FONT = 11;
const MAX_TAGS = 24; // in sight: more would hide the fabric
const TAG_TRIES = 12;
const SIGN_PLACES = [0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8];

function faultInWords({ kind, note }) {
  const { words } = FAULT_LOOKS[kind];
  return note ? `${words}: ${note}` : words;
}

function sign(kind, { x, y }, heading = 0) {
  const look = FAULT_LOOKS[kind];
  const turn = kind === "one-way" ? (heading * 180) / Math.PI : 0;
  return svg(
    "g",
    { transform: `translate(${rounded(x)} ${rounded(y)}) rotate(${rounded(turn)})` },
    svg("circle", { r: SIGN_SIZE / 2, fill: look.colour }),
    stroke(look.sign, COLOUR.paper, 1.7, ROUND),
  );
}

// Call it once the nodes have taken their space. Lines go `under` the nodes. Signs and tags go
// `over` them, in places that no name has.
function drawFaults(fabric, camera, space, faults) {
  const marks = faults.map((fault) => {
    const mark = fabric.nodes.has(fault.name) ? markNode : markCable;
    return { fault, ...mark(fault, fabric, camera, space) };
  });
  for (const mark of marks.filter(({ at }) => camera.sees(at)).slice(0, MAX_TAGS)) {
    addTag(mark, space);
  }
  return {
    under: marks.flatMap((mark) => mark.lines),
    over: marks.map(({ fault, parts }) =>
      svg("g", { "data-mark": fault.name, "data-fault": fault.kind }, ...parts),
    ),
  };
}

function markNode(fault, fabric, camera) {
  const { colour, dash } = FAULT_LOOKS[fault.kind];
  const cables = [...fabric.cables.values()].filter(({ ends }) => ends.includes(fault.name));
  const d = cables.map((cable) => lineOf(cable, fabric, camera)).join("");
  const at = camera.pixel(fabric.nodes.get(fault.name));
  const lines = [stroke(d, colour, 1.3, { "stroke-dasharray": dash }), halo(at, colour)];
  return { at, owner: fault.name, lines, parts: [] };
}

function markCable(fault, fabric, camera, space) {
  const { colour, dash } = FAULT_LOOKS[fault.kind];
  const owner = fabric.cable(fault.name).name;
  const names = fault.name.split(/[->]/);
  const [from, to] = fabric.segment(...names).map(camera.pixel);
  const d = polyline([from, to]);
  const lines = [stroke(d, COLOUR.paper, 3), stroke(d, colour, 3, { "stroke-dasharray": dash })];

  // Cables to buses lie on one another, and differ only in where they end.
  const busEnd = names.findIndex((name) => fabric.nodes.get(name).kind === "bus");
  const places = (busEnd < 0 ? SIGN_PLACES : [busEnd]).map((share) => between(from, to, share));
  const free = places
    .map((place) => ({ ...place, width: SIGN_SIZE, height: SIGN_SIZE, owner }))
    .find((box) => camera.sees(box) && space.isFree(box));
  if (!free) return { at: places[0], owner, lines: [halo(places[0], colour), ...lines], parts: [] };
  const heading = Math.atan2(to.y - from.y, to.x - from.x);
  return { at: space.take(free), owner, lines, parts: [sign(fault.kind, free, heading)] };
}

function halo({ x, y }, colour) {
  const look = { fill: colour, "fill-opacity": 0.18, stroke: colour, "stroke-width": 1.5 };
  return svg("circle", { cx: x, cy: y, r: HALO, ...look });
}

function addTag({ fault, at, owner, lines, parts }, space) {
  const { colour } = FAULT_LOOKS[fault.kind];
  const text = shortened(Picture.inWords(fault), TAG_FONT, space.camera.width * 0.7);
  const size = { width: textWidth(text, TAG_FONT) + 10, height: TAG_FONT + 7 };
  const box = space.takeBeside({ x: at.x, y: at.y, owner, ...size }, HALO, TAG_TRIES);
  if (!box) return;
  lines.push(stroke(polyline([at, box]), colour, 1));
  parts.push(
    rectangle(box, { rx: 3, fill: COLOUR.paper, stroke: colour, "stroke-width": 1.2 }),
    centredText(text, box, TAG_FONT, { fill: colour }),
  );
}
