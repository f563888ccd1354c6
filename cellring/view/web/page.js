// Small helpers for the page. Text only ever enters it as text.

export function byId(id) {
  return document.getElementById(id);
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Unchanged text is left alone, or a screen reader would say it again.
export function write(id, text, className) {
  const target = byId(id);
  if (target.textContent !== text) target.textContent = text;
  if (className !== undefined) target.className = className;
}

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle(event.submitter);
  });
}

export function onClick(id, handle) {
  byId(id).addEventListener("click", handle);
}
