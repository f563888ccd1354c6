// Keeps track of the boxes that names and marks have taken, so that none covers another.

const CELL = 48; // pixels: boxes are filed by the squares of a grid that they touch
const STEP_OUT = 10; // pixels
const EIGHTHS = [2, 6, 1, 3, 5, 7, 0, 4]; // above and below first, since text is wide

class Space {
  #cells = new Map();

  constructor(camera) {
    this.camera = camera;
  }

  // The box's `owner` is the name of the node or cable that it belongs to.
  take(box) {
    for (const key of cellsOf(box)) {
      if (!this.#cells.has(key)) this.#cells.set(key, []);
      this.#cells.get(key).push(box);
    }
    return box;
  }

  #overlapping(box) {
    return cellsOf(box)
      .flatMap((key) => this.#cells.get(key) ?? [])
      .filter((other) => overlap(box, other));
  }

  // A node's name may lie on its own dot.
  isFree(box) {
    return this.#overlapping(box).every((other) => other.isDot && other.owner === box.owner);
  }

  ownerAt(pixel) {
    const boxes = this.#overlapping({ ...pixel, width: 3, height: 3 });
    boxes.sort((one, other) => distance(one, pixel) - distance(other, pixel));
    return (boxes.find((box) => !box.isDot) ?? boxes[0])?.owner;
  }

  // Takes the nearest free place, wholly in sight, that is `clear` pixels from the box's own.
  // Among nodes too dense to have names it may lie on their dots, but it never lies on a name.
  takeBeside(box, clear, tries) {
    const places = [...placesAround(box, clear, tries)].filter((place) => this.isInSight(place));
    const place =
      places.find((each) => !this.#overlapping(each).length) ??
      places.find((each) => this.#overlapping(each).every((other) => other.isDot));
    return place && this.take(place);
  }

  isInSight({ x, y, width, height }) {
    const corner = (side) => ({ x: x + (side * width) / 2, y: y + (side * height) / 2 });
    return this.camera.sees(corner(-1)) && this.camera.sees(corner(1));
  }
}

function* placesAround(box, clear, tries) {
  for (let step = 0; step < tries; step++) {
    const away = clear + step * STEP_OUT;
    for (const eighth of EIGHTHS) {
      const angle = (eighth * Math.PI) / 4;
      const x = box.x + Math.cos(angle) * (away + box.width / 2);
      const y = box.y - Math.sin(angle) * (away + box.height / 2);
      yield { ...box, x, y };
    }
  }
}

function overlap(one, other) {
  return (
    Math.abs(one.x - other.x) < (one.width + other.width) / 2 &&
    Math.abs(one.y - other.y) < (one.height + other.height) / 2
  );
}

function cellsOf({ x, y, width, height }) {
  const keys = [];
  for (let column = Math.floor((x - width / 2) / CELL); column * CELL <= x + width / 2; column++) {
    for (let row = Math.floor((y - height / 2) / CELL); row * CELL <= y + height / 2; row++) {
      keys.push(`${column} ${row}`);
    }
  }
  return keys;
}
