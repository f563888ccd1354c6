// A scene, indexed by name. Every point here is in the scene's own units.

const MAX_PORTS_LISTED = 12;

class Fabric {
  constructor(scene) {
    this.gaps = scene.gaps;
    this.nodes = new Map(scene.nodes.map((node) => [node.name, node]));
    this.cables = new Map(scene.cables.map((cable) => [cable.name, cable]));
    const xs = scene.nodes.map((node) => node.x);
    const ys = scene.nodes.map((node) => node.y);
    this.bounds = {
      left: Math.min(...xs),
      right: Math.max(...xs),
      bottom: Math.min(...ys),
      top: Math.max(...ys),
    };
  }

  // The cable that `h3-h16`, `h16-h3` or `h3>h16` stands for, if any.
  cable(name) {
    const [one, other] = name.split(/[->]/);
    return this.cables.get(`${one}-${other}`) ?? this.cables.get(`${other}-${one}`);
  }

  // A cable runs straight, and to a bus it runs straight down.
  segment(from, to) {
    const ends = [this.nodes.get(from), this.nodes.get(to)];
    if (ends.every((end) => end.kind !== "bus")) return ends;
    const { x } = ends.find((end) => end.kind !== "bus");
    return ends.map(({ y }) => ({ x, y }));
  }

  bar(bus) {
    return [bus, { x: this.bounds.right + 0.5, y: bus.y }];
  }

  // The corners of a way through these nodes.
  course(names) {
    const points = names.slice(1).flatMap((name, step) => this.segment(names[step], name));
    return points.filter((point, index) => point !== points[index - 1]);
  }

  // The points that a node or cable covers.
  extent(name) {
    const node = this.nodes.get(name);
    return node ? [node] : this.segment(...this.cable(name).ends);
  }

  title(name) {
    const label = this.nodes.get(name)?.label;
    return label ? `${name} (${label})` : name;
  }

  // Lines of text about a node or cable. The first is its title.
  describe(name) {
    const node = this.nodes.get(name);
    if (!node) {
      const [one, other] = this.cable(name).ends;
      return [`cable ${name}`, this.#describeEnd(one, other), this.#describeEnd(other, one)];
    }
    const facts = Object.entries(node.facts).map(([title, fact]) => `${title} ${fact}`);
    const ports = Object.entries(node.ports)
      .sort((one, other) => one[1] - other[1])
      .map(([far, port]) => `port ${port} to ${this.title(far)}`);
    if (ports.length > MAX_PORTS_LISTED) {
      const leftOut = ports.splice(MAX_PORTS_LISTED - 1);
      ports.push(`and ${leftOut.length} more ports`);
    }
    return [`${node.kind} ${this.title(name)}`, ...facts, ...ports];
  }

  #describeEnd(name, far) {
    const port = this.nodes.get(name).ports[far];
    return port ? `${this.title(name)}, port ${port}` : this.title(name);
  }

  // The names that fit some text: the one that it spells out, or else all that contain it.
  search(text) {
    const wanted = text.trim().toLowerCase();
    if (!wanted) return [];
    const exact = this.#nodeCalled(wanted) ?? this.#cableCalled(wanted);
    if (exact) return [exact.name];
    return [...this.nodes.values()]
      .filter((node) => spellingsOf(node).some((spelling) => spelling.includes(wanted)))
      .map((node) => node.name);
  }

  #nodeCalled(text) {
    const nodes = [...this.nodes.values()];
    const named = nodes.find((node) => node.name.toLowerCase() === text);
    return named ?? nodes.find((node) => spellingsOf(node).includes(text));
  }

  // A label may itself have dashes, so each dash is tried.
  #cableCalled(text) {
    for (const { index } of text.matchAll(/-/g)) {
      const one = this.#nodeCalled(text.slice(0, index));
      const other = this.#nodeCalled(text.slice(index + 1));
      if (one && other) return this.cable(`${one.name}-${other.name}`);
    }
    return undefined;
  }
}

function spellingsOf(node) {
  const spellings = [node.name, node.label, ...Object.values(node.facts)];
  return spellings.filter(Boolean).map((spelling) => spelling.toLowerCase());
}
