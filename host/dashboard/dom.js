// Pages are described afresh after every change, and `patch` touches only what differs, so focus,
// selection and scrolling survive. A string only ever becomes a text node or an attribute.

import { visible } from "./format.js";

const SVG_TAGS = new Set(["svg", "path"]);

/** @type {WeakMap<Node, {key: string, props: Props}>} */
const drawn = new WeakMap();

/**
 * @param {string} selector A tag with any classes: "td.number".
 * @param {Props | null} props
 * @param {Content[]} children
 * @returns {Sketch}
 */
export function h(selector, props = null, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  if (typeof props?.class === "string") classes.push(props.class);
  return { tag, props: { ...props, class: classes.join(" ") || null }, children };
}

/**
 * What has no `key` is known by its place, which a sibling that is left out does not shift.
 * @param {Content[]} children
 * @param {string} place
 * @param {Map<string, Sketch | string>} found
 */
function flatten(children, place = "", found = new Map()) {
  children.forEach((child, index) => {
    if (Array.isArray(child)) {
      flatten(child, `${place}${index}.`, found);
    } else if (child && typeof child === "object") {
      const key = /** @type {string | number | undefined} */ (child.props.key);
      found.set(`${place}${child.tag}${key === undefined ? ` ${index}` : `=${key}`}`, child);
    } else if (child || child === 0) {
      found.set(`${place}${index}`, visible(String(child)));
    }
  });
  return found;
}

/** @param {Element} element @param {string} name @param {unknown} value */
function setProp(element, name, value) {
  if (name.startsWith("on") || name === "value" || name === "checked") {
    Reflect.set(element, name, value);
  } else if (name === "style") {
    for (const [property, text] of Object.entries(/** @type {Record<string, string>} */ (value)))
      /** @type {HTMLElement} */ (element).style.setProperty(property, text);
  } else if (typeof value === "boolean" && !name.startsWith("aria-")) {
    element.toggleAttribute(name, value);
  } else if (value === null || value === undefined) {
    element.removeAttribute(name);
  } else if (name !== "key") {
    element.setAttribute(name, /** @type {string} */ (value));
  }
}

/** @param {Sketch | string} wanted */
function create(wanted) {
  if (typeof wanted === "string") return document.createTextNode(wanted);
  return SVG_TAGS.has(wanted.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", wanted.tag)
    : document.createElement(wanted.tag);
}

/** @param {Node} node @param {string} key @param {Sketch | string} wanted */
function update(node, key, wanted) {
  const before = drawn.get(node)?.props ?? {};
  drawn.set(node, { key, props: typeof wanted === "string" ? {} : wanted.props });
  if (typeof wanted === "string") {
    if (node.nodeValue !== wanted) node.nodeValue = wanted;
    return;
  }
  const element = /** @type {Element} */ (node);
  // Children first: a select's value must be among its options.
  patch(element, wanted.children);
  for (const name of Object.keys({ ...before, ...wanted.props }))
    if (before[name] !== wanted.props[name]) setProp(element, name, wanted.props[name]);
}

/**
 * Makes `children` the content of `parent`. Nodes that others put there are left alone.
 * @param {Element} parent
 * @param {Content[]} children
 */
export function patch(parent, children) {
  const wanted = flatten(children);
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = drawn.get(node)?.key;
    if (key !== undefined && wanted.has(key)) kept.set(key, node);
    else if (key !== undefined) node.remove();
  }

  let next = kept.values().next().value ?? null;
  for (const [key, child] of wanted) {
    const node = kept.get(key) ?? create(child);
    update(node, key, child);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * A handler for `onsubmit`.
 * @param {(field: (name: string) => string, form: HTMLFormElement) => void} handle
 */
export function submitted(handle) {
  return (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    const data = new FormData(form);
    handle((name) => /** @type {string | null} */ (data.get(name)) ?? "", form);
  };
}
