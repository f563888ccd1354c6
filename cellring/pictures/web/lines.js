// Draws cables, and what runs along them: load, rings and paths.

const RING_COLOURS = [COLOUR.sky, COLOUR.green, COLOUR.pink, COLOUR.orange];
const PATH_LOOKS = [
  { colour: COLOUR.ink },
  { colour: COLOUR.orange, dash: "9 4" },
  { colour: COLOUR.green, dash: "9 3 2 3" },
  { colour: COLOUR.pink, dash: "3 3" },
];
const PATH_WIDTH = 2.6;
const ROUND = { "stroke-linejoin": "round", "stroke-linecap": "round" };
const SHORTEST_WITH_ARROW = 26; // pixels

function cableWidth(camera) {
  return clamp(camera.room() / 30, 0.5, 1.4);
}

function lineOf(cable, fabric, camera) {
  return polyline(fabric.segment(...cable.ends).map(camera.pixel));
}

function drawCables(fabric, camera) {
  const width = cableWidth(camera);
  const cables = svg("g", { stroke: COLOUR.grey, "stroke-width": width });
  const buses = svg("g", { fill: COLOUR.ink });
  for (const cable of fabric.cables.values()) {
    cables.append(svg("path", { d: lineOf(cable, fabric, camera), "data-cable": cable.name }));
    if (fabric.nodes.get(cable.ends[1]).kind === "bus") {
      const tap = camera.pixel(fabric.segment(...cable.ends)[1]);
      buses.append(svg("circle", { cx: tap.x, cy: tap.y, r: 2.4 * width }));
    }
  }
  for (const node of fabric.nodes.values()) {
    if (node.kind === "bus") {
      buses.append(stroke(polyline(fabric.bar(node).map(camera.pixel)), COLOUR.ink, 1.5 * width));
    }
  }
  return [cables, buses];
}

function heaviest(load) {
  return Object.values(load).reduce((most, each) => Math.max(most, each), 0);
}

function drawLoad(fabric, camera, load, fullLoad) {
  const most = Math.max(heaviest(load), fullLoad);
  const widest = 8 * cableWidth(camera);
  const group = svg("g", { stroke: COLOUR.blue, "stroke-opacity": 0.6 });
  for (const [name, carried] of Object.entries(load)) {
    if (carried > 0) {
      const d = lineOf(fabric.cable(name), fabric, camera);
      group.append(
        svg("path", { d, "stroke-width": (widest * carried) / most, "data-load": name }),
      );
    }
  }
  return [group];
}

function ringColour(index) {
  return RING_COLOURS[index % RING_COLOURS.length];
}

// The pale blue would be too faint.
function ringArrowColour(index) {
  return ringColour(index) === COLOUR.sky ? COLOUR.blue : ringColour(index);
}

function drawRings(fabric, camera, rings) {
  const width = 4.5 * cableWidth(camera);
  return rings.map((names, index) => {
    const points = fabric.course(names).map(camera.pixel);
    if (!points.length) return svg("g");
    const lines = rings.length > 1 ? keepingRight(points, width / 2) : [points];
    const look = { ...ROUND, "stroke-opacity": 0.5 };
    return svg(
      "g",
      { "data-ring": index },
      stroke(lines.map(polyline).join(""), ringColour(index), width, look),
      ...lines.map((line) => arrows(line, ringArrowColour(index), 2.5 + width / 3, 0.38)),
    );
  });
}

// Each stretch, moved to its right, so that rings that run opposite ways lie side by side.
function keepingRight(points, pixels) {
  return points.slice(1).map((to, step) => {
    const from = points[step];
    const heading = Math.atan2(to.y - from.y, to.x - from.x);
    const [right, down] = [-pixels * Math.sin(heading), pixels * Math.cos(heading)];
    return [from, to].map(({ x, y }) => ({ x: x + right, y: y + down }));
  });
}

function pathLook(index) {
  return PATH_LOOKS[index % PATH_LOOKS.length];
}

function drawPaths(fabric, camera, paths) {
  return paths.map(({ nodes }, index) => {
    const points = fabric.course(nodes).map(camera.pixel);
    if (!points.length) return svg("g");
    const { colour, dash } = pathLook(index);
    return svg(
      "g",
      { "data-path": nodes.join(" ") },
      stroke(polyline(points), colour, PATH_WIDTH, {
        "stroke-linejoin": "round",
        "stroke-dasharray": dash,
      }),
      arrows(points, colour, 6, 0.6),
    );
  });
}

function drawTrail(fabric, camera, { crossings, reached, progress }) {
  const done = crossings.slice(0, Math.floor(progress));
  const lines = done.map((ends) => polyline(fabric.segment(...ends).map(camera.pixel)));
  const arrivedAt = new Set(done.map(([, to]) => to));
  const parts = [
    stroke([...new Set(lines)].join(""), COLOUR.green, 3.5, ROUND),
    ...drawGlow(
      fabric,
      camera,
      reached.filter((name) => arrivedAt.has(name)),
      COLOUR.green,
      0.4,
    ),
  ];
  if (done.length < crossings.length) {
    const [from, to] = fabric.segment(...crossings[done.length]).map(camera.pixel);
    const head = between(from, to, progress - done.length);
    parts.push(stroke(polyline([from, head]), COLOUR.green, 3.5, ROUND));
    parts.push(svg("circle", { cx: head.x, cy: head.y, r: 7, fill: COLOUR.green }));
  }
  return parts;
}

// An arrowhead on each stretch that is long enough, `share` of the way along it.
function arrows(points, colour, size, share) {
  const heads = points.slice(1).map((to, step) => {
    const from = points[step];
    if (distance(from, to) < SHORTEST_WITH_ARROW) return "";
    return arrowhead(between(from, to, share), Math.atan2(to.y - from.y, to.x - from.x), size);
  });
  return svg("path", { d: heads.join(""), fill: colour });
}

function arrowhead({ x, y }, heading, size) {
  const corners = [0, 2.3, -2.3].map((turn) => ({
    x: x + size * Math.cos(heading + turn),
    y: y + size * Math.sin(heading + turn),
  }));
  return polyline(corners) + "Z";
}

// A glow under these nodes and cables.
function drawGlow(fabric, camera, names, colour, opacity = 0.7) {
  return names.map((name) => {
    const points = fabric.extent(name).map(camera.pixel);
    const width = points.length > 1 ? 11 : clamp(camera.room() * 1.3, 16, 52);
    const look = { ...ROUND, "stroke-opacity": opacity, "data-glow": name };
    return stroke(polyline([points[0], points.at(-1)]), colour, width, look);
  });
}
