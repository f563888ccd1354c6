// Makes elements. Text only ever enters as text, and looks are attributes, so that a saved picture
// needs no style sheet.

// Okabe and Ito's palette, as in style.py. The red is darker, to carry white text.
const COLOUR = {
  ink: "#222222",
  grey: "#AAAAAA",
  paper: "#FFFFFF",
  blue: "#0072B2",
  sky: "#56B4E9",
  orange: "#E69F00",
  green: "#009E73",
  pink: "#CC79A7",
  red: "#C43C00",
  yellow: "#F0E442",
  purple: "#7B3294",
  brown: "#8A5A00",
};
const FONT = "Helvetica, Arial, sans-serif";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) {
      element.setAttribute(name, typeof value === "number" ? rounded(value) : value);
    }
  }
  element.append(...children);
  return element;
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function rounded(number) {
  return Math.round(number * 100) / 100;
}

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

function distance(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

function between(a, b, share) {
  return { x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share };
}

function polyline(points) {
  return "M" + points.map(({ x, y }) => `${rounded(x)} ${rounded(y)}`).join("L");
}

function stroke(d, colour, width, more = {}) {
  return svg("path", { d, fill: "none", stroke: colour, "stroke-width": width, ...more });
}

// A box is {x, y, width, height}, where x and y are its centre.
function rectangle({ x, y, width, height }, look) {
  return svg("rect", { x: x - width / 2, y: y - height / 2, width, height, ...look });
}

function centredText(text, { x, y }, size, look) {
  const place = { x, y: y + 0.35 * size, "text-anchor": "middle" };
  return svg("text", { ...place, "font-size": size, ...look }, text);
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `100px ${FONT}`;
const measured = new Map();

function textWidth(text, size) {
  if (!measured.has(text)) measured.set(text, ruler.measureText(text).width / 100);
  return measured.get(text) * size;
}

function shortened(text, size, room) {
  if (textWidth(text, size) <= room) return text;
  const letters = [...text].slice(0, Math.ceil(room));
  while (letters.length && textWidth(letters.join("") + "…", size) > room) letters.pop();
  return letters.join("") + "…";
}
