// Draws each run's pictures, and moves through its events.

const PRINT_HEIGHT = 330; // pixels, so that two pictures fit on a sheet with their captions

function drawn(element, scene, state, options) {
  const picture = new FabricPicture(element, scene, options);
  picture.show(state);
  return picture;
}

function addSlider(box, scene, states, title) {
  const figures = [...box.querySelectorAll(".step")];
  const slider = box.querySelector("input[type=range]");
  const picture = new FabricPicture(box.querySelector(".on-screen"), scene, { title, maxHeight: 560 });
  const show = () => {
    const current = slider.valueAsNumber;
    figures.forEach((figure, step) => figure.classList.toggle("current", step === current));
    slider.setAttribute("aria-valuetext", figures[current].querySelector("strong").textContent);
    picture.show(states[current]);
  };
  slider.addEventListener("input", show);
  for (const button of box.querySelectorAll("[data-move]")) {
    button.addEventListener("click", () => {
      slider.stepUp(Number(button.dataset.move));
      show();
    });
  }
  box.classList.add("has-slider");
  box.querySelector(".slider").hidden = figures.length < 2;
  show();
}

// A picture for every event is too much work for a page that may never be printed.
function beforePrinting(prepare) {
  let isPrepared = false;
  const once = () => {
    if (!isPrepared) prepare();
    isPrepared = true;
  };
  const printing = matchMedia("print");
  addEventListener("beforeprint", once);
  printing.addEventListener("change", once);
  if (printing.matches) once();
}

for (const run of document.querySelectorAll(".run")) {
  const { scene, steps, load } = JSON.parse(run.querySelector("script").textContent);
  const { title } = run.dataset;
  const stepsBox = run.querySelector(".steps");
  const loadBox = run.querySelector(".load .on-screen");
  if (stepsBox) addSlider(stepsBox, scene, steps, `${title} network`);
  if (loadBox) drawn(loadBox, scene, load, { title: `${title} load`, maxHeight: 480 });
  beforePrinting(() => {
    const states = [...steps, load];
    run.querySelectorAll(".in-print").forEach((element, index) => {
      drawn(element, scene, states[index], { title, controls: false, maxHeight: PRINT_HEIGHT });
    });
  });
}

// The link shares the image's address, so that the file holds each chart only once.
for (const chart of document.querySelectorAll(".chart")) {
  chart.querySelector(".download").href = chart.querySelector("img").src;
}
