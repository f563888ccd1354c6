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
const MOST = 0.75;
const MOVE_TRIES = 4;
const WIDEST_LABEL = 110; // pixels

function drawNodes(fabric, camera, space, faults, alwaysNamed) {
  const inSight = [...fabric.nodes.values()].filter((node) => camera.sees(camera.pixel(node)));
  const width = clamp(camera.room() * 0.55, 2.5, 10);
  const places = inSight.map((node) => {
    const dot = { ...camera.pixel(node), width, height: width, owner: node.name, isDot: true };
    return { node, dot: space.take(dot) };
  });
  for (const kind of Object.keys(fabric.gaps)) {
    const ofKind = places.filter(({ node }) => node.kind === kind);
    const chosen = letteringFor(ofKind, camera, space);
    for (const place of ofKind) {
      const fallback = alwaysNamed.includes(place.node.name) ? MAP_LETTERING : undefined;
      place.plate = plateOf(place.node, place.dot, chosen ?? fallback);
    }
  }
  // Names that fit in their own places go first, so that those which must move go round them.
  const named = places.filter(({ plate }) => plate);
  for (const place of named) {
    place.isInPlace = space.isFree(place.plate) && space.isInSight(place.plate);
    if (place.isInPlace) space.take(place.plate);
  }
  const moving = named.filter(({ isInPlace }) => !isInPlace);
  for (const place of moving) place.plate = space.takeBeside(place.plate, width, MOVE_TRIES);

  const leaders = moving
    .filter(({ plate }) => plate)
    .map(({ dot, plate }) => stroke(polyline([dot, plate]), COLOUR.ink, 0.6));
  // Bare dots go first, since a name that has moved may lie on them.
  const inOrder = [...places.filter(({ plate }) => !plate), ...places.filter(({ plate }) => plate)];
  return [...leaders, ...inOrder.map((place) => drawNode(place, faults))];
}

function drawNode({ node, dot, plate, isInPlace }, faults) {
  const fault = faults.find((each) => each.name === node.name && each.kind !== "degraded");
  const look = lookOf(node, fault);
  const radius = node.kind === "server" ? 5 : 0;
  const group = svg("g", { "data-node": node.name, "data-fault": fault?.kind });
  if (!isInPlace) group.append(frame(dot, radius, look));
  if (plate) group.append(frame(plate, radius, look), ...lettering(plate, look));
  return group;
}

// The richest lettering with which most names fit in place, and leave some cable showing.
function letteringFor(places, camera, space) {
  const fitting = LETTERINGS.find((each) => {
    const fit = places.filter(({ node, dot }) => {
      const plate = plateOf(node, dot, each);
      const hasRoom = Math.max(plate.width, plate.height) * 1.15 <= camera.room(node.kind);
      return hasRoom && space.isFree(plate);
    });
    return fit.length >= MOST * places.length;
  });
  const isMap =
    places.length <= MAX_MAP_NODES && places.some(({ node }) => /\p{L}/u.test(node.label));
  return isMap && !fitting?.withLabel ? MAP_LETTERING : fitting;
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
