// Brings a page up to date in place. Elements are kept, and with them focus and what was typed.
// An agent chooses when its cards come and go, so nothing may slip under a finger either.

const HOLD_MS = 700;
const PRESSABLE = 'button, input[type="checkbox"]';
const TEXT = 'textarea, input[type="text"]';
const OUR_ATTRIBUTES = ["open", "style", "aria-disabled", "aria-busy", "data-rebase"];
const holds = new WeakMap();

export const ITEM = "article, [data-list] > *";

function isTypedIn(field) {
  if (field.matches("option")) return field.selected !== field.defaultSelected;
  return field.value !== field.defaultValue;
}

export function isEdited(scope) {
  return [...scope.querySelectorAll(".editor :is(textarea, input, option)")].some(isTypedIn);
}

export function paragraph(className, text) {
  return Object.assign(document.createElement("p"), { className, textContent: text });
}

// Takes no press for a moment.
export function hold(buttons, ms = HOLD_MS) {
  for (const button of buttons) {
    const until = Math.max(holds.get(button) ?? 0, performance.now() + ms);
    holds.set(button, until);
    button.setAttribute("aria-disabled", "true");
    setTimeout(() => {
      if (holds.get(button) === until) button.removeAttribute("aria-disabled");
    }, until - performance.now());
  }
}

// Runs `change`, keeps the reader's place, and holds each button that is new or has moved.
export function steadily(change) {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  const isInView = (element) => box(element).bottom > 0 && box(element).top < innerHeight;
  const focused = document.activeElement;
  const focusedItem = focused.closest(ITEM);
  const items = all(ITEM);
  const anchors = scrollY ? [focusedItem, ...items].filter((each) => each && isInView(each)) : [];
  const before = new Map([...items, ...all(PRESSABLE)].map((each) => [each, box(each)]));

  change();

  for (const item of items) {
    const { height } = before.get(item);
    if (box(item).height < height - 1) item.style.minHeight = `${height}px`;
  }
  const anchor = anchors.find((each) => each.isConnected);
  if (anchor) scrollBy(0, box(anchor).top - before.get(anchor).top);
  if (!focused.isConnected) focusedItem?.focus({ preventScroll: true });
  const hasMoved = (button) => {
    const [was, is] = [before.get(button), box(button)];
    return !was || Math.abs(was.top - is.top) + Math.abs(was.left - is.left) > 2;
  };
  hold(all(PRESSABLE).filter(hasMoved));
}

export function merge(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  // An edit stays bound to the action that it was made from, so the gate can refuse it once.
  if (old.matches('[name="digest"]') && isEdited(old.form) && !old.form.dataset.rebase) return;
  if (old.dataset.version !== fresh.dataset.version) hold(old.querySelectorAll(PRESSABLE));
  if (old.matches(TEXT)) mergeText(old, fresh);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (OUR_ATTRIBUTES.includes(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  if (old.matches("[data-list]")) mergeList(old, fresh);
  else if (!old.matches(TEXT)) mergeChildren(old, fresh);
}

function mergeText(old, fresh) {
  if (old.defaultValue === fresh.defaultValue) return;
  const text = isTypedIn(old) ? old.value : fresh.defaultValue;
  old.defaultValue = fresh.defaultValue;
  if (old.value !== text) old.value = text;
}

// What is new goes last, and what has gone keeps its place.
function mergeList(old, fresh) {
  const unmatched = new Map([...fresh.children].map((item) => [item.id, item]));
  for (const item of old.children) {
    const match = unmatched.get(item.id);
    unmatched.delete(item.id);
    if (match) merge(item, match);
    else if (!item.querySelector(".gone")) retire(item, item.dataset.gone ?? old.dataset.list);
  }
  old.append(...unmatched.values());
}

function retire(item, sentence) {
  for (const part of item.querySelectorAll("form, .select, .reach, .left")) part.remove();
  item.append(paragraph("gone", sentence));
  item.dataset.finished = "";
}

// A tick stands for one exact action, so it goes when its value changes.
function key(element) {
  const names = ["id", "class", "name", "action"];
  if (element.matches(`${PRESSABLE}, option`)) names.push("value");
  return element.id || [element.tagName, ...names.map((name) => element.getAttribute(name))].join();
}

function mergeChildren(old, fresh) {
  const spare = [...old.children].filter((child) => !child.matches(".problem"));
  const wanted = [...fresh.childNodes].map((child) => {
    const at = child instanceof Element ? spare.findIndex((each) => key(each) === key(child)) : -1;
    if (at < 0) return child;
    merge(spare[at], child);
    return spare.splice(at, 1)[0];
  });
  for (const child of [...old.childNodes]) {
    if (!(child instanceof Element) || spare.includes(child)) child.remove();
  }
  let next = old.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}
