// Draws servers and switches: with name and label where there is room, else by name, else as dots.

const LETTERINGS = [
  { size: 12, withLabel: true },
  { size: 10, withLabel: true },
  { size: 9, withLabel: true },
  { size: 10, withLabel: false },
  { size: 8, withLabel: false },
];
const MAP_LETTERING = LETTERINGS[1];
const MAX_MAP_NODES = 120; // in sight, for their labels to move aside rather than be left out
const WIDEST_LABEL = 110; // pixels

function drawNodes(fabric, camera, space, faults) {
  const inSight = [...fabric.nodes.values()].filter((node) => camera.sees(camera.pixel(node)));
  const width = clamp(camera.room() * 0.55, 2.5, 10);
  const dots = inSight.map((node) =>
    space.take({ ...camera.pixel(node), width, height: width, owner: node.name, isDot: true }),
  );
  const letterings = {};
  for (const kind of Object.keys(fabric.gaps)) {
    letterings[kind] = letteringFor(inSight.filter((node) => node.kind === kind), camera);
  }
  // Names that fit in their own places go first, so that those which must move go round them.
  const plates = inSight.map((node, index) => plateOf(node, dots[index], letterings[node.kind]));
  const staying = plates.map((plate) => plate && space.isFree(plate) && space.isInSight(plate) && space.take(plate));
  const leaders = [];
  const drawn = inSight.map((node, index) => {
    const dot = dots[index];
    const fault = faults.find((each) => each.name === node.name && each.kind !== "degraded");
    const look = lookOf(node, fault);
    const group = svg("g", { "data-node": node.name, "data-fault": fault?.kind });
    const plate = staying[index] || (plates[index] && space.takeBeside(plates[index], width, 4));
    if (!staying[index]) group.append(frame(dot, node.kind === "server" ? width : 0, look));
    if (plate) group.append(frame(plate, node.kind === "server" ? 5 : 0, look), ...lettering(plate, look));
    if (plate && !staying[index]) leaders.push(stroke(polyline([dot, plate]), COLOUR.ink, 0.6));
    return group;
  });
  return [...leaders, ...drawn];
}

// The richest lettering that leaves some cable showing between most neighbours.
function letteringFor(nodes, camera) {
  const hasWords = nodes.some((node) => /\p{L}/u.test(node.label));
  const fitting = LETTERINGS.find((each) =>
    nodes.every((node) => {
      const { width, height } = plateOf(node, {}, each);
      return Math.max(width, height) * 1.15 <= camera.room(node.kind);
    }),
  );
  return hasWords && nodes.length <= MAX_MAP_NODES && !fitting?.withLabel ? MAP_LETTERING : fitting;
}

// The box that holds a node's name.
function plateOf(node, { x, y }, chosen) {
  if (!chosen) return undefined;
  const { size, withLabel } = chosen;
  const lines = [node.name];
  if (withLabel && node.label) lines.push(shortened(node.label, size, WIDEST_LABEL));
  const width = Math.max(...lines.map((line) => textWidth(line, size))) + size * 0.6;
  return { x, y, width, height: size * (lines.length * 1.1 + 0.4), lines, size, owner: node.name };
}

function lookOf(node, fault) {
  if (fault) {
    const { colour } = FAULT_LOOKS[fault.kind];
    return { fill: colour, outline: colour, text: COLOUR.paper };
  }
  if (node.kind === "server") return { fill: COLOUR.paper, outline: COLOUR.ink, text: COLOUR.ink };
  return { fill: COLOUR.ink, outline: COLOUR.ink, text: COLOUR.paper };
}

function frame(box, radius, look) {
  return rectangle(box, { rx: radius, fill: look.fill, stroke: look.outline, "stroke-width": 0.8 });
}

function lettering({ x, y, lines, size }, look) {
  return lines.map((line, row) => {
    const place = { x, y: y + (row - (lines.length - 1) / 2) * size * 1.1 };
    return centredText(line, place, size, { fill: look.text, "fill-opacity": row ? 0.75 : 1 });
  });
}
