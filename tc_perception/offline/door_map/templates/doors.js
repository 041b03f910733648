"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const map = byId("map");
const { widths, heights, defaultHeight } = data.limits;

// The doors, and their history.

const original = JSON.stringify(data.doors);
const earlier = [];
let current = stored() || original;
let doors = JSON.parse(current);
let selected = null;
let newJambs = null; // While a door is being added, the jambs clicked so far.

function stored() {
  try {
    return localStorage.getItem(data.key);
  } catch {
    return null; // The browser is set to keep nothing.
  }
}

function store() {
  try {
    localStorage.setItem(data.key, JSON.stringify(doors));
  } catch {
    // Saving the file still works.
  }
}

function commit() {
  const next = JSON.stringify(doors);
  if (next !== current) earlier.push(current);
  current = next;
  store();
  refresh();
}

function replaceDoors(text) {
  doors = JSON.parse(text);
  selected = null;
  buildList();
  commit();
}

const widthOf = ({ jambs: [a, b] }) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const heightOf = (door) => Number(String(door.height).trim().replace(",", ".") || defaultHeight);
const within = (value, [low, high]) => value >= low && value <= high;
const rounded = (point) => point.map((value) => Math.round(value * 1000) / 1000);
const nameKey = (name) => name.normalize("NFC").trim().toLowerCase().replace(/[\s_-]+/g, "_");
const placeKey = (door) => door.jambs.map(String).sort().join(" ");

function unusedName() {
  const taken = new Set(doors.map((door) => nameKey(door.name)));
  let number = 1;
  while (taken.has(`door_${number}`)) number++;
  return `door_${number}`;
}

function move(door, jambs) {
  Object.assign(door, { jambs: jambs.map(rounded), problem: "", correction: null });
}

// For each door, why the robot would refuse a file that has it.
function errors() {
  const names = new Set();
  const places = new Set();
  const repeats = (seen, key) => seen.size === seen.add(key).size;
  return doors.map((door) => {
    if (!door.accepted) return "";
    if (!door.name.trim()) return "Give it a name.";
    if (repeats(names, nameKey(door.name))) return "Another door has this name.";
    if (repeats(places, placeKey(door))) return "Another door has these jambs.";
    if (!within(widthOf(door), widths)) return `A door is ${widths.join(" to ")} m wide.`;
    if (!within(heightOf(door), heights)) return `A door is ${heights.join(" to ")} m high.`;
    return "";
  });
}

function fileText() {
  // A JSON string is a YAML string, once the characters that YAML cannot hold are escaped.
  const escape = (letter) => "\\u" + letter.charCodeAt(0).toString(16).padStart(4, "0");
  const quoted = (name) => JSON.stringify(name).replace(/[\x7f-\x9f\u2028\u2029\ufeff-\uffff]/g, escape);
  const lines = ["doors:"];
  for (const door of doors.filter((each) => each.accepted)) {
    const jambs = door.jambs.map((jamb) => `[${jamb.join(", ")}]`);
    lines.push(`  ${quoted(door.name.trim())}:`, `    jambs: [${jambs.join(", ")}]`);
    if (heightOf(door) !== defaultHeight) lines.push(`    height: ${heightOf(door)}`);
  }
  return lines.join("\n") + "\n";
}

// The list.

function buildList() {
  byId("list").replaceChildren(...doors.map(buildRow));
}

function buildRow(door) {
  const row = byId("row").content.firstElementChild.cloneNode(true);
  const [accepted, name, height] = row.querySelectorAll("input");
  accepted.checked = door.accepted;
  name.value = door.name;
  height.value = door.height;
  accepted.oninput = () => {
    door.accepted = accepted.checked;
    name.value = door.name ||= unusedName();
  };
  name.oninput = () => (door.name = name.value);
  height.oninput = () => (door.height = height.value);
  row.oninput = () => {
    store();
    refresh();
  };
  row.onchange = commit;
  row.addEventListener("focusin", () => {
    selected = door;
    bringIntoView(door);
    refresh();
  });
  row.querySelector(".remove").onclick = () => remove(door);
  return row;
}

function remove(door) {
  replaceDoors(JSON.stringify(doors.filter((other) => other !== door)));
}

function refresh() {
  const reasons = errors();
  doors.forEach((door, index) => {
    const row = byId("list").children[index];
    row.classList.toggle("selected", door === selected);
    row.querySelector(".width").textContent = `${widthOf(door).toFixed(2)} m`;
    row.querySelector("p").textContent = reasons[index] || (door.accepted && door.problem) || "";
  });
  const count = doors.filter((door) => door.accepted).length;
  const error = count ? reasons.find(Boolean) : "Accept or add a door first.";
  byId("save").disabled = Boolean(error);
  byId("status").textContent = error || `Accepted: ${count} of ${doors.length}.`;
  byId("text").value = error ? "" : fileText();
  byId("undo").disabled = !earlier.length;
  byId("correct").hidden = !doors.some((door) => door.correction);
  if (byId("overall")) byId("overall").hidden = byId("correct").hidden;
  byId("add").setAttribute("aria-pressed", Boolean(newJambs));
  map.classList.toggle("adding", Boolean(newJambs));
  byId("hint").textContent = newJambs
    ? `Click the door's ${newJambs.length ? "other" : "first"} jamb on the map. Esc cancels.`
    : "Untick what is not a door. Drag a door or its jambs, or nudge it with the arrow keys. " +
      "Drag the map to pan, and scroll to zoom.";
  draw();
}

// The map. The view is the point of the map frame at its centre, and the pixels to a metre.

let view;

function toScreen([x, y]) {
  const { scale, width, height } = view;
  return [width / 2 + (x - view.x) * scale, height / 2 - (y - view.y) * scale];
}

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = map.getBoundingClientRect();
  const [right, down] = [clientX - left - width / 2, clientY - top - height / 2];
  return [view.x + right / view.scale, view.y - down / view.scale];
}

function showWholeMap() {
  const [cos, sin] = [Math.cos(data.yaw), Math.sin(data.yaw)];
  const corners = [0, data.size[0]].flatMap((u) =>
    [0, data.size[1]].map((v) => [data.corner[0] + u * cos - v * sin, data.corner[1] + u * sin + v * cos]),
  );
  const points = [...corners, ...doors.flatMap((door) => door.jambs)];
  const [[west, east], [south, north]] = [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const { width, height } = map.getBoundingClientRect();
  const scale = 0.96 * Math.min(width / (east - west), height / (north - south));
  view = { x: (west + east) / 2, y: (south + north) / 2, scale, width, height };
  draw();
}

function bringIntoView({ jambs: [a, b] }) {
  const inView = ([x, y]) => within(x, [0, view.width]) && within(y, [0, view.height]);
  if (view.scale >= 20 && [a, b].map(toScreen).every(inView)) return;
  Object.assign(view, { x: (a[0] + b[0]) / 2, y: (a[1] + b[1]) / 2, scale: Math.max(view.scale, 40) });
}

function shape(tag, attributes, ...children) {
  const element = document.createElementNS(map.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function draw() {
  const [width, height] = data.size.map((side) => side * view.scale);
  const turn = (-data.yaw * 180) / Math.PI;
  const transform = `translate(${toScreen(data.corner)}) rotate(${turn})`;
  for (const [name, value] of Object.entries({ width, height, y: -height, transform })) {
    map.querySelector("image").setAttribute(name, value);
  }
  map.classList.toggle("close", view.scale >= 20); // From afar, sharp pixels would drop thin walls.
  const clicked = (newJambs || []).map(toScreen).map(([cx, cy]) => shape("circle", { cx, cy, r: 6 }));
  byId("doors").replaceChildren(...doors.map(drawDoor), ...clicked);
}

function drawDoor(door, index) {
  const ends = door.jambs.map(toScreen);
  const [[x1, y1], [x2, y2]] = ends;
  const group = shape("g", { "data-door": index }, shape("line", { x1, y1, x2, y2 }));
  group.classList.toggle("rejected", !door.accepted);
  group.classList.toggle("faulty", Boolean(door.accepted && door.problem));
  group.classList.toggle("selected", door === selected);
  if (view.scale >= 15 || door === selected) {
    const r = Math.min(6, view.scale / 5);
    group.append(...ends.map(([cx, cy], jamb) => shape("circle", { cx, cy, r, "data-jamb": jamb })));
    const level = Math.abs(x2 - x1) > Math.abs(y2 - y1);
    const [x, y] = [(x1 + x2) / 2 + (level ? 0 : 10), (y1 + y2) / 2 + (level ? -12 : 4)];
    group.append(shape("text", { x, y, "text-anchor": level ? "middle" : "start" }, door.name));
  }
  return group;
}

// The pointer and the keys.

let drag = null;

map.onpointerdown = (event) => {
  if (event.button || !event.isPrimary) return;
  document.activeElement.blur();
  const door = newJambs ? null : doors[event.target.closest("[data-door]")?.dataset.door];
  const jamb = event.target.dataset.jamb;
  drag = { door, jamb, jambs: door?.jambs, from: pointOf(event), pressed: event, moved: false };
  map.setPointerCapture(event.pointerId);
  selected = door;
  byId("list").children[doors.indexOf(door)]?.scrollIntoView({ block: "nearest" });
  refresh();
};

map.onpointermove = (event) => {
  if (!drag) return;
  drag.moved ||= Math.hypot(event.x - drag.pressed.x, event.y - drag.pressed.y) > 3;
  if (!drag.moved) return;
  const [dx, dy] = pointOf(event).map((value, axis) => value - drag.from[axis]);
  if (drag.door) {
    const held = (jamb) => drag.jamb === undefined || Number(drag.jamb) === jamb;
    move(drag.door, drag.jambs.map(([x, y], jamb) => (held(jamb) ? [x + dx, y + dy] : [x, y])));
  } else {
    Object.assign(view, { x: view.x - dx, y: view.y - dy });
  }
  draw();
};

map.onpointerup = map.onpointercancel = (event) => {
  if (drag && !drag.moved && newJambs && event.type === "pointerup") addJamb(rounded(drag.from));
  drag = null;
  commit();
};

function addJamb(point) {
  if (newJambs.push(point) < 2) return;
  doors.push({ name: unusedName(), jambs: newJambs, height: defaultHeight, accepted: true });
  newJambs = null;
  buildList();
  const name = byId("list").lastElementChild.querySelector(".name");
  name.focus();
  name.select();
}

map.onwheel = (event) => {
  event.preventDefault();
  const [x, y] = pointOf(event);
  const scale = Math.min(Math.max(view.scale * Math.exp(-event.deltaY / 500), 0.2), 1000);
  const kept = view.scale / scale;
  Object.assign(view, { x: x + (view.x - x) * kept, y: y + (view.y - y) * kept, scale });
  draw();
};

document.onkeydown = (event) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  if (event.key === "Escape") newJambs = null;
  else if (!selected || event.target.matches("input, textarea")) return;
  else if (event.key === "Delete") remove(selected);
  else if (step) move(selected, selected.jambs.map(([x, y]) => [x + step[0] / 100, y + step[1] / 100]));
  else return;
  event.preventDefault();
  commit();
};

byId("add").onclick = () => {
  newJambs = newJambs ? null : [];
  refresh();
};
byId("undo").onclick = () => replaceDoors((current = earlier.pop()));
byId("reset").onclick = () => replaceDoors(original);
byId("fit").onclick = showWholeMap;
byId("correct").onclick = () => {
  for (const door of doors) if (door.correction) move(door, door.correction);
  commit();
  showWholeMap();
};
byId("save").onclick = () => {
  const href = URL.createObjectURL(new Blob([fileText()], { type: "application/yaml" }));
  Object.assign(document.createElement("a"), { href, download: data.fileName }).click();
  byId("status").textContent = `Move it from your downloads to replace ${data.fileName}.`;
};
window.onresize = () => {
  const { width, height } = map.getBoundingClientRect();
  Object.assign(view, { width, height });
  draw();
};

buildList();
showWholeMap();
refresh();
