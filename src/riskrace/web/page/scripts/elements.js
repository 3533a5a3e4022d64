// Building elements. A string always becomes text, never markup.

const byId = (id) => document.getElementById(id);

/** The value of the checked radio button in a group. */
const chosen = (id) => byId(id).querySelector(":checked").value;

/** Children may be nested in arrays, and false, null and undefined are left out. */
const nodesOf = (children) => children.flat(Infinity).filter((child) => child !== false && child != null);

/** `tag("p.note", "text")` is <p class="note">text</p>. */
function tag(selector, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  element.append(...nodesOf(children));
  return element;
}

/** Sets CSS variables, which the Content-Security-Policy allows where it forbids a style attribute. */
function styled(element, variables) {
  for (const [name, value] of Object.entries(variables)) element.style.setProperty(`--${name}`, value);
  return element;
}

/** Replaces an element's children only if they differ, so that a selection in them survives. */
function fill(id, ...children) {
  const target = byId(id);
  const fresh = target.cloneNode();
  fresh.append(...nodesOf(children));
  if (!fresh.isEqualNode(target)) target.replaceChildren(...fresh.childNodes);
}

/** A template literal that may hold elements. */
const say = (texts, ...parts) => texts.map((text, place) => [text, parts[place]]);

/** A name from outside, isolated so that its writing direction cannot reorder the figures around it. */
const named = (name) => tag("bdi", name);

/** A row's first cell is its heading. Cells carry their column's, for narrow screens. */
function table(selector, headings, rows) {
  const cell = (content, column) => {
    const element = tag(column ? "td" : "th", content);
    element.dataset.heading = headings[column];
    return element;
  };
  const head = tag(
    "tr",
    headings.map((heading) => tag("th", heading)),
  );
  return tag(
    selector,
    tag("thead", head),
    tag(
      "tbody",
      rows.map((cells) => tag("tr", cells.map(cell))),
    ),
  );
}
