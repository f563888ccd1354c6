// Turns the scene's units into pixels. Zoom spreads nodes out, and text keeps its size.

const MARGIN = 30; // pixels, for the names of the outermost nodes
const MIN_HEIGHT = 220;
const WIDEST_GAP = 160; // pixels between neighbouring servers, beyond which zoom shows nothing new
const NEAR = 9; // pixels from the pointer

class Camera {
  constructor(fabric) {
    this.fabric = fabric;
    const { left, right, bottom, top } = fabric.bounds;
    this.span = { x: right - left || 1e-6, y: top - bottom || 1e-6 };
    this.reset();
  }

  reset() {
    const { left, right, bottom, top } = this.fabric.bounds;
    this.zoom = 1;
    this.centre = { x: (left + right) / 2, y: (bottom + top) / 2 };
  }

  // The height at which the whole scene would fill this width.
  heightFor(width) {
    return Math.max(MIN_HEIGHT, ((width - 2 * MARGIN) * this.span.y) / this.span.x + 2 * MARGIN);
  }

  resize(width, height) {
    Object.assign(this, { width, height });
    this.wholeScale = this.#scaleToFit(this.span);
  }

  #scaleToFit(span) {
    return Math.min((this.width - 2 * MARGIN) / span.x, (this.height - 2 * MARGIN) / span.y);
  }

  get scale() {
    return this.wholeScale * this.zoom;
  }

  // The usual pixels between neighbouring nodes of a kind.
  room(kind = "server") {
    return this.fabric.gaps[kind] * this.scale;
  }

  pixel = ({ x, y }) => ({
    x: this.width / 2 + (x - this.centre.x) * this.scale,
    y: this.height / 2 - (y - this.centre.y) * this.scale,
  });

  sees({ x, y }) {
    return x >= 0 && x <= this.width && y >= 0 && y <= this.height;
  }

  pan(right, down) {
    const { bounds } = this.fabric;
    this.centre = {
      x: clamp(this.centre.x - right / this.scale, bounds.left, bounds.right),
      y: clamp(this.centre.y + down / this.scale, bounds.bottom, bounds.top),
    };
  }

  // What is under the pixel `fixed` stays there.
  zoomBy(factor, fixed = { x: this.width / 2, y: this.height / 2 }) {
    const before = this.zoom;
    const most = Math.max(8, WIDEST_GAP / (this.fabric.gaps.server * this.wholeScale));
    this.zoom = clamp(before * factor, 1, most);
    const growth = this.zoom / before - 1;
    this.pan((this.width / 2 - fixed.x) * growth, (this.height / 2 - fixed.y) * growth);
    if (this.zoom === 1) this.reset();
  }

  // Comes just close enough to read the names at these points, while they all stay in sight.
  visit(points) {
    const xs = points.map((point) => point.x);
    const ys = points.map((point) => point.y);
    const least = { x: Math.min(...xs), y: Math.min(...ys) };
    const most = { x: Math.max(...xs), y: Math.max(...ys) };
    const fitting = this.#scaleToFit({ x: most.x - least.x, y: most.y - least.y });
    const readable = WIDEST_GAP / 4 / this.fabric.gaps.server;
    this.centre = between(least, most, 0.5);
    this.zoomBy(Math.min(fitting, readable) / this.scale);
  }

  // The name of the bus or cable nearest a pixel, if one is near.
  lineAt(pixel) {
    const { fabric } = this;
    let best = { away: NEAR };
    const consider = (name, ends) => {
      const [a, b] = ends.map(this.pixel);
      // Of cables that lie on one another, the shortest wins, since it has no other stretch.
      const away = distanceToSegment(pixel, a, b) + distance(a, b) / 1e4;
      if (away < best.away) best = { name, away };
    };
    for (const { name, ends } of fabric.cables.values()) consider(name, fabric.segment(...ends));
    for (const node of fabric.nodes.values()) {
      if (node.kind === "bus") consider(node.name, fabric.bar(node));
    }
    return best.name;
  }
}

function distanceToSegment(point, a, b) {
  const along = (point.x - a.x) * (b.x - a.x) + (point.y - a.y) * (b.y - a.y);
  return distance(point, between(a, b, clamp(along / (distance(a, b) ** 2 || 1), 0, 1)));
}
