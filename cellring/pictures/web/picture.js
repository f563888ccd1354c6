// A fabric drawn as SVG, with zoom, pan, search and hover. It uses no network.
//
// embedding.py joins the files of this folder into one script, which defines `FabricPicture`. A
// page needs that script and picture.css once, and may then have any number of pictures:
//
//   const picture = new FabricPicture(element, scene, { title: "dcell,4,1" });
//   picture.show({
//     faults: [
//       { name: "h3-h16", kind: "failed" },
//       { name: "h7", kind: "degraded", note: "loss 5%" },
//     ],
//     rings: [["h0", "w0", "h1", "h8"]],
//     paths: [{ name: "h0 to h4", nodes: ["h0", "h4"] }],
//     load: { "h0-h4": 12.5 },
//     load_unit: "MB",
//   });
//
// scene.py describes the scene and the state. Each `show` replaces the last, and any key may be
// left out. A fault's kind is "failed", "silent", "one-way" (named like "h3>h16") or "degraded".
// Two more keys are for a live picture:
//   full_load   the least load that is drawn at full width
//   trail       a broadcast: the `crossings` [from, to] in order, the servers `reached`, and its
//               `progress`, in crossings
//
// Options
//   title       what a screen reader calls the picture, and the name of a saved file
//   controls    false leaves out the search box and the buttons
//   maxHeight   in pixels: the picture is as wide as its element, and as tall as its shape needs
//   fill        true takes the element's height instead, and zooms by the wheel without Ctrl
//   onPick      called with the name of a node or cable that is clicked
//   onFind      called with the name of one that the search box has gone to
//
// Methods
//   show(state)
//   highlight(names)   makes these nodes and cables glow
//   visit(names)       zooms to them
//   describe(name)     lines of text about one, as on hover
//   toSVG()            the text of a standalone file, as the picture is now
//   FabricPicture.inWords(fault)

const LAYERS = [
  "glow",
  "hover",
  "cables",
  "rings",
  "load",
  "paths",
  "trail",
  "faults",
  "nodes",
  "tags",
  "legend",
];
const EMPTY_STATE = {
  faults: [],
  rings: [],
  paths: [],
  load: {},
  load_unit: "",
  full_load: 0,
  trail: null,
};
const MAX_NAMED_MATCHES = 12;
const ZOOM_STEP = 1.5;
const PAN_STEP = 60; // pixels
const DRAG_AFTER = 5; // pixels, within which a press is a click
const NARROW = 600; // pixels
const UNMEASURED_WIDTH = 720; // for an element that is hidden

class Picture {
  #fabric;
  #camera;
  #space;
  #options;
  #state = EMPTY_STATE;
  #highlighted = [];
  #layers = Object.fromEntries(LAYERS.map((name) => [name, svg("g", { "data-layer": name })]));
  #drawnFrom = {};
  #isDrawDue = false;
  #canvas;
  #stage;
  #tip = html("div", { class: "picture-tip", hidden: "" });

  constructor(element, scene, options = {}) {
    this.#options = { title: "fabric", controls: true, maxHeight: 640, ...options };
    this.#fabric = new Fabric(scene);
    this.#camera = new Camera(this.#fabric);
    const label = `${this.#options.title}. Arrow keys move, + and - zoom, and 0 shows it all.`;
    const attributes = { "font-family": FONT, role: "img", "aria-label": label, tabindex: 0 };
    const paper = svg("rect", { width: "100%", height: "100%", fill: COLOUR.paper });
    this.#canvas = svg("svg", attributes, paper, ...Object.values(this.#layers));
    this.#stage = html("div", { class: "picture-stage" }, this.#canvas, this.#tip);
    element.classList.add("picture");
    element.classList.toggle("picture-fill", Boolean(this.#options.fill));
    element.replaceChildren(...(this.#options.controls ? [this.#controls()] : []), this.#stage);
    this.#followPointer();
    this.#followKeys();
    this.#draw();
    new ResizeObserver(() => this.#drawSoon()).observe(this.#stage);
  }

  static inWords(fault) {
    return `${fault.name} ${faultInWords(fault)}`;
  }

  show(state) {
    this.#state = { ...EMPTY_STATE, ...state };
    this.#draw();
  }

  highlight(names) {
    this.#highlighted = names;
    this.#draw();
  }

  visit(names) {
    this.#camera.visit(names.flatMap((name) => this.#fabric.extent(name)));
    this.#draw();
  }

  describe(name) {
    const { faults, load, load_unit: unit } = this.#state;
    const lines = this.#fabric.describe(name);
    for (const fault of faults) {
      if (fault.name === name) lines.push(faultInWords(fault));
      else if (this.#fabric.cable(fault.name)?.name === name) lines.push(Picture.inWords(fault));
    }
    if (Object.hasOwn(load, name)) lines.push(`load ${figure(load[name])} ${unit}`);
    return lines;
  }

  toSVG() {
    const copy = this.#canvas.cloneNode(true);
    const { width, height } = this.#canvas.viewBox.baseVal;
    filled(copy, { width, height, "aria-label": this.#options.title }, []);
    for (const name of ["tabindex", "class"]) copy.removeAttribute(name);
    copy.querySelector("[data-layer=hover]").remove();
    return new XMLSerializer().serializeToString(copy);
  }

  // Drawing

  #drawSoon() {
    if (this.#isDrawDue) return;
    this.#isDrawDue = true;
    requestAnimationFrame(() => {
      this.#isDrawDue = false;
      this.#draw();
    });
  }

  #draw() {
    const [fabric, camera, layers] = [this.#fabric, this.#camera, this.#layers];
    const { faults, rings, paths, load, full_load: fullLoad, trail } = this.#state;
    this.#frame();
    const viewpoint = [camera.width, camera.height, camera.zoom, camera.centre];
    const redraw = (layer, input, parts) => {
      const drawnFrom = JSON.stringify([viewpoint, input]);
      if (drawnFrom !== this.#drawnFrom[layer]) layers[layer].replaceChildren(...parts());
      this.#drawnFrom[layer] = drawnFrom;
    };
    redraw("hover", null, () => []);
    redraw("glow", this.#highlighted, () =>
      drawGlow(fabric, camera, this.#highlighted, COLOUR.yellow),
    );
    redraw("cables", null, () => drawCables(fabric, camera));
    redraw("rings", rings, () => drawRings(fabric, camera, rings));
    redraw("load", load, () => drawLoad(fabric, camera, load, fullLoad));
    redraw("paths", paths, () => drawPaths(fabric, camera, paths));
    redraw("trail", trail, () => (trail ? drawTrail(fabric, camera, trail) : []));
    const pathEnds = paths.flatMap(({ nodes }) => [nodes[0], nodes.at(-1)]);
    const alwaysNamed = [...pathEnds, ...this.#highlighted.slice(0, MAX_NAMED_MATCHES)];
    redraw("nodes", [faults, alwaysNamed], () => {
      this.#space = new Space(camera);
      const nodes = drawNodes(fabric, camera, this.#space, faults, alwaysNamed);
      const { under, over } = drawFaults(fabric, camera, this.#space, faults);
      layers.faults.replaceChildren(...under);
      layers.tags.replaceChildren(...over);
      return nodes;
    });
    this.#canvas.classList.toggle("picture-zoomed", camera.zoom > 1);
  }

  // Shares the element between the fabric and the legend.
  #frame() {
    const width = this.#stage.clientWidth || UNMEASURED_WIDTH;
    const legend = drawLegend(this.#fabric, this.#state, width);
    let height = Math.min(this.#camera.heightFor(width), this.#options.maxHeight);
    if (this.#options.fill) {
      // Spare rows keep the fabric still under the pointer when a fault joins the legend.
      legend.height = Math.max(legend.height, LEGEND_ROW * (width < NARROW ? 4 : 2) + 4);
      height = Math.max(this.#stage.clientHeight - legend.height, MIN_HEIGHT);
    }
    this.#camera.resize(width, height);
    this.#layers.legend.replaceChildren(...legend.parts);
    this.#layers.legend.setAttribute("transform", `translate(0 ${rounded(height)})`);
    this.#canvas.setAttribute("viewBox", `0 0 ${width} ${rounded(height + legend.height)}`);
  }

  // Controls

  #controls() {
    const button = (text, label, action) => {
      const element = html("button", { type: "button", "aria-label": label, title: label }, text);
      element.addEventListener("click", () => {
        action();
        this.#draw();
      });
      return element;
    };
    return html(
      "div",
      { class: "picture-controls" },
      ...this.#searchBox(),
      button("+", "Zoom in", () => this.#camera.zoomBy(ZOOM_STEP)),
      button("−", "Zoom out", () => this.#camera.zoomBy(1 / ZOOM_STEP)),
      button("Fit", "Fit the whole fabric", () => this.#camera.reset()),
      button("Save SVG", "Save SVG", () => this.#save()),
    );
  }

  // Typing makes the matches glow, and Enter goes to each in turn.
  #searchBox() {
    const hint = "Find a node, address or cable";
    const box = html("input", { type: "search", placeholder: hint, "aria-label": hint });
    const count = html("output");
    let matches = [];
    let visited = 0;
    box.addEventListener("input", () => {
      matches = this.#fabric.search(box.value);
      visited = 0;
      count.textContent = box.value.trim() ? `${matches.length} found` : "";
      this.highlight(matches);
    });
    box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !matches.length) return;
      const name = matches[visited++ % matches.length];
      count.textContent = this.#fabric.title(name);
      this.highlight([name]);
      this.visit([name]);
      this.#options.onFind?.(name);
    });
    return [box, count];
  }

  #save() {
    const href = URL.createObjectURL(new Blob([this.toSVG()], { type: "image/svg+xml" }));
    const download = `${this.#options.title.replace(/[^\p{L}\p{N}]+/gu, "-")}.svg`;
    html("a", { href, download }).click();
    URL.revokeObjectURL(href);
  }

  #followKeys() {
    const camera = this.#camera;
    const actions = {
      ArrowLeft: () => camera.pan(PAN_STEP, 0),
      ArrowRight: () => camera.pan(-PAN_STEP, 0),
      ArrowUp: () => camera.pan(0, PAN_STEP),
      ArrowDown: () => camera.pan(0, -PAN_STEP),
      "+": () => camera.zoomBy(ZOOM_STEP),
      "=": () => camera.zoomBy(ZOOM_STEP),
      "-": () => camera.zoomBy(1 / ZOOM_STEP),
      0: () => camera.reset(),
    };
    this.#canvas.addEventListener("keydown", (event) => {
      if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      actions[event.key]();
      this.#drawSoon();
    });
  }

  #followPointer() {
    const canvas = this.#canvas;
    let press = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      press = { at: this.#pixelOf(event), isDrag: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      const at = this.#pixelOf(event);
      if (!event.isPrimary) return;
      if (!press) this.#hover(at);
      else if (press.isDrag || distance(at, press.at) > DRAG_AFTER) {
        this.#camera.pan(at.x - press.at.x, at.y - press.at.y);
        press = { at, isDrag: true };
        this.#hover(null);
        this.#drawSoon();
      }
    });
    canvas.addEventListener("pointerup", () => {
      const name = press && !press.isDrag && this.#nameAt(press.at);
      press = null;
      this.#hover(null);
      if (name) this.#options.onPick?.(name);
    });
    canvas.addEventListener("pointercancel", () => (press = null));
    canvas.addEventListener("pointerleave", () => this.#hover(null));
    const zoomByWheel = (event) => {
      if (!this.#options.fill && !event.ctrlKey) return; // the wheel scrolls a long page
      event.preventDefault();
      this.#camera.zoomBy(Math.exp(-clamp(event.deltaY, -100, 100) / 300), this.#pixelOf(event));
      this.#hover(null);
      this.#drawSoon();
    };
    canvas.addEventListener("wheel", zoomByWheel, { passive: false });
  }

  #pixelOf(event) {
    const toCanvas = this.#canvas.getScreenCTM().inverse();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toCanvas);
    return { x, y };
  }

  #nameAt(pixel) {
    if (!this.#camera.sees(pixel)) return undefined;
    return this.#space.ownerAt(pixel) ?? this.#camera.lineAt(pixel);
  }

  #hover(pixel) {
    const tip = this.#tip;
    const name = pixel && this.#nameAt(pixel);
    const glow = drawGlow(this.#fabric, this.#camera, name ? [name] : [], COLOUR.yellow);
    this.#layers.hover.replaceChildren(...glow);
    this.#canvas.classList.toggle("picture-pickable", Boolean(name && this.#options.onPick));
    tip.hidden = !name;
    if (!name) return;
    tip.replaceChildren(...this.describe(name).map((line) => html("div", {}, line)));
    // It opens towards the middle, so that it stays within the picture.
    const { width, height } = this.#camera;
    const left = pixel.x < width / 2 ? pixel.x + 16 : pixel.x - 16 - tip.offsetWidth;
    const top = pixel.y < height / 2 ? pixel.y + 16 : pixel.y - 16 - tip.offsetHeight;
    tip.style.left = `${clamp(left, 0, width - tip.offsetWidth)}px`;
    tip.style.top = `${Math.max(top, 0)}px`;
  }
}
