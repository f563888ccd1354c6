// The legend is part of the drawing, so that it is saved and printed too. It wraps to fit.

const LEGEND_FONT = 12;
const LEGEND_ROW = 20;
const SAMPLE = 26; // pixels
const LEGEND_PADDING = 8;

function figure(number) {
  return Number(number.toPrecision(3)).toLocaleString("en", { maximumSignificantDigits: 3 });
}

function legendEntries(fabric, state) {
  const line = `M0 0H${SAMPLE}`;
  const middle = { x: SAMPLE / 2, y: 0 };
  const entries = Object.keys(fabric.gaps).map((kind) => {
    const box = { ...middle, width: 10, height: 10 };
    return [kind, frame(box, kind === "server" ? 5 : 0, lookOf({ kind }))];
  });
  for (const kind of new Set(state.faults.map((fault) => fault.kind))) {
    // Names are here too, for a fault that is out of sight or has found no room for its tag.
    const names = state.faults.filter((fault) => fault.kind === kind).map((fault) => fault.name);
    entries.push([`${FAULT_LOOKS[kind].words}: ${names.join(", ")}`, sign(kind, middle)]);
  }
  state.rings.forEach((_, index) => {
    const band = stroke(line, ringColour(index), 6, { "stroke-opacity": 0.5 });
    const arrow = svg("path", { d: arrowhead(middle, 0, 4.5), fill: ringArrowColour(index) });
    const text = state.rings.length > 1 ? `broadcast ring ${index + 1}` : "broadcast ring";
    entries.push([text, svg("g", {}, band, arrow)]);
  });
  state.paths.forEach(({ name }, index) => {
    const { colour, dash } = pathLook(index);
    entries.push([name, stroke(line, colour, PATH_WIDTH, { "stroke-dasharray": dash })]);
  });
  if (state.trail) entries.push(["broadcast, slowed down", stroke(line, COLOUR.green, 3.5)]);
  if (heaviest(state.load) > 0) {
    const wedge = svg("path", {
      d: `M0 0L${SAMPLE} -4V4Z`,
      fill: COLOUR.blue,
      "fill-opacity": 0.6,
    });
    entries.push([`load, up to ${figure(heaviest(state.load))} ${state.load_unit}`, wedge]);
  }
  return entries;
}

function drawLegend(fabric, state, width) {
  const textAt = SAMPLE + 5;
  const items = [];
  let x = LEGEND_PADDING;
  let y = LEGEND_ROW / 2 + 2;
  for (const [whole, sample] of legendEntries(fabric, state)) {
    const text = shortened(whole, LEGEND_FONT, width - textAt - 2 * LEGEND_PADDING);
    const length = textAt + textWidth(text, LEGEND_FONT);
    if (x > LEGEND_PADDING && x + length > width - LEGEND_PADDING) {
      x = LEGEND_PADDING;
      y += LEGEND_ROW;
    }
    const words = svg(
      "text",
      { x: textAt, y: 4, "font-size": LEGEND_FONT, fill: COLOUR.ink },
      text,
    );
    items.push(svg("g", { transform: `translate(${rounded(x)} ${y})` }, sample, words));
    x += length + 14;
  }
  const height = y + LEGEND_ROW / 2 + 2;
  return { height, parts: [svg("rect", { width, height: "100%", fill: COLOUR.paper }), ...items] };
}
