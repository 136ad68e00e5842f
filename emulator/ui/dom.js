// Describes elements, and changes the page only where it differs from the description, so that
// focus, selection and scroll position outlive an update. Strings only ever become text nodes.

/** @typedef {View | string | false | null | undefined} Part */
/** @typedef {Part | readonly (Part | readonly Part[])[]} Child */
/**
 * Attributes and handlers. `key` tells siblings apart as they come, go and move.
 * @typedef {{
 *   key?: string | number,
 *   class?: string | false,
 *   onclick?: (event: MouseEvent) => unknown,
 *   oninput?: (event: Event & {target: HTMLInputElement}) => unknown,
 *   onchange?: (event: Event & {target: HTMLInputElement}) => unknown,
 *   onkeydown?: (event: KeyboardEvent & {target: HTMLInputElement}) => unknown,
 *   onscroll?: (event: Event & {target: HTMLElement}) => unknown,
 *   onsubmit?: (event: SubmitEvent & {target: HTMLFormElement}) => unknown,
 *   [attribute: string]: unknown,
 * }} Props
 */

const SVG_TAGS = ["svg", "path"];
/** Set as properties: an attribute gives only a first value, and the page's policy bans `style`. */
const PROPERTIES = ["value", "style"];
/** What has no shape, or reorders its neighbours. The joiners that emoji need are not among it. */
const INVISIBLE =
  /((?:[^\P{Cc}\t\n\r]|\r(?!\n)|[\p{Bidi_Control}\u00AD\u200B\u2028\u2029\u2060\uFEFF])+)/u;

export class View {
  /**
   * @param {string} selector
   * @param {Props} props
   * @param {Child[]} children
   */
  constructor(selector, props, children) {
    const [tag = "", ...classes] = selector.split(".");
    this.selector = selector;
    this.tag = tag;
    /** @type {Props} */
    this.props = { ...props, class: [...classes, props.class || []].flat().join(" ") || false };
    this.children = children;
  }
}

/**
 * @param {string} selector A tag and its classes, as in `button.primary`.
 * @param {Props | Child} [first]
 * @param {Child[]} rest
 */
export function h(selector, first, ...rest) {
  return first?.constructor === Object
    ? new View(selector, /** @type {Props} */ (first), rest)
    : new View(selector, {}, [/** @type {Child} */ (first), ...rest]);
}

/** @type {WeakMap<Node, {key: string, view: View | string}>} */
const drawn = new WeakMap();

/**
 * Makes `children` the content of `root`.
 * @param {Element} root
 * @param {Child[]} children
 */
export function draw(root, ...children) {
  const focused = document.activeElement;
  drawChildren(root, children);
  // An element loses the focus when it moves among its siblings.
  if (focused instanceof HTMLElement && document.activeElement !== focused) {
    focused.focus({ preventScroll: true });
  }
}

/**
 * Puts their numbers in the place of invisible characters.
 * @param {Part} part
 * @returns {Part | Part[]}
 */
function revealed(part) {
  if (typeof part !== "string" || !INVISIBLE.test(part)) return part;
  /** @param {string} character */
  const number = (character) =>
    `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return part
    .split(INVISIBLE)
    .map((piece, index) =>
      index % 2 ? h("span.invisible", [...piece].map(number).join(" ")) : piece,
    );
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
function drawChildren(parent, children) {
  const old = new Map(
    [...parent.childNodes].map((node, index) => [drawn.get(node)?.key ?? index, { node, index }]),
  );
  /** @type {Map<string, number>} */
  const seen = new Map();
  const wanted = children
    .flat(2)
    .flatMap(revealed)
    .flatMap((view) => {
      if (!view) return [];
      const kind = view instanceof View ? `${view.selector} ${view.props.key}` : "text";
      seen.set(kind, (seen.get(kind) ?? 0) + 1);
      const key = `${kind} ${seen.get(kind)}`;
      const { node, index } = old.get(key) ?? { node: create(view), index: -1 };
      old.delete(key);
      update(node, view);
      drawn.set(node, { key, view });
      return { node, index };
    });
  for (const { node } of old.values()) node.remove();

  // Nodes that are still in order stay put, since moving one drops a selection within it.
  let lastInOrder = -1;
  /** @type {ChildNode | undefined} */
  let previous;
  for (const { node, index } of wanted) {
    if (index > lastInOrder) lastInOrder = index;
    else parent.insertBefore(node, previous ? previous.nextSibling : parent.firstChild);
    previous = node;
  }
}

/**
 * @param {View | string} view
 * @returns {ChildNode}
 */
function create(view) {
  if (typeof view === "string") return new Text();
  return SVG_TAGS.includes(view.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", view.tag)
    : document.createElement(view.tag);
}

/**
 * @param {ChildNode} node
 * @param {View | string} view
 */
function update(node, view) {
  const before = drawn.get(node)?.view;
  if (before === view) return;
  if (typeof view === "string") {
    node.nodeValue = view;
    return;
  }
  const element = /** @type {Element} */ (node);
  // First, because a select's value needs its options.
  drawChildren(element, view.children);
  const old = before instanceof View ? before.props : {};
  for (const name in { ...old, ...view.props }) {
    const value = view.props[name];
    if (name === "key" || value === old[name]) continue;
    if (name.startsWith("on") || PROPERTIES.includes(name)) Reflect.set(element, name, value ?? "");
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
}
