"use strict";
// Corpus text reaches the page only through text nodes, never as markup.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const PALETTE = ["#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#ca9161", "#56b4e9", "#332288", "#882255", "#999933"];
const colourOf = (index) => (index < 0 ? "#c8c8c8" : PALETTE[index % PALETTE.length]);
const layer = () => data.layers[$("layer").value];
const view = { zoom: 1, x: 0, y: 0 };
let places = [];

const labelCounts = new Map();
for (const label of data.labels) if (label) labelCounts.set(label, (labelCounts.get(label) ?? 0) + 1);
const labels = [...labelCounts.keys()].sort((a, b) => labelCounts.get(b) - labelCounts.get(a));
// Past the palette's end, labels share grey: two labels in one colour would mislead.
const labelColour = (label) => colourOf(labels.slice(0, PALETTE.length).indexOf(label));

const dots = data.sentences.map(() => {
  const dot = document.createElementNS($("map").namespaceURI, "circle");
  dot.setAttribute("r", data.sentences.length > 300 ? 3.5 : 5.5);
  return $("map").appendChild(dot);
});

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function sentence(index) {
  const [before, word, after] = data.sentences[index];
  const clip = (text, kept) => (text.length > 300 ? kept : text);
  return element("p", "", clip(before, `… ${before.slice(-300)}`), element("mark", "", word), clip(after, `${after.slice(0, 300)} …`));
}

function card(colour, title, size, ...rest) {
  const made = element("section", "", element("h2", "", title, element("span", "quiet", ` · ${size}`)), ...rest);
  made.style.borderColor = colour;
  return made;
}

const bySize = () => [...layer().summary].sort((a, b) => b.size - a.size);

function describe() {
  const byLabel = $("colour").value === "label";
  dots.forEach((dot, i) => (dot.style.fill = byLabel ? labelColour(data.labels[i]) : colourOf(layer().clusters[i])));
  const cards = byLabel
    ? labels.map((label) => card(labelColour(label), label, labelCounts.get(label)))
    : bySize().map((cluster) => {
        const gloss = `Predicted sense (cosine ${cluster.gloss_cosine?.toFixed(2)}), ${cluster.gloss}`;
        const lines = [...(cluster.gloss ? [element("p", "quiet", gloss)] : []), ...cluster.central.map(sentence)];
        return card(colourOf(cluster.cluster), cluster.terms, cluster.size, ...lines);
      });
  $("list").replaceChildren(...cards);
  $("layer-name").textContent = layer().number || "0 (input embeddings)";
}

// Each name takes the free spot near its cluster that hides the fewest dots. With none free, it waits for a zoom.
function placeNames(width, height) {
  const taken = [];
  $("names").replaceChildren();
  for (const cluster of bySize()) {
    const own = places.filter(([x, y], i) => layer().clusters[i] === cluster.cluster && x > 0 && x < width && y > 0 && y < height);
    if (!own.length) continue;
    const [x, y] = [0, 1].map((axis) => own.map((place) => place[axis]).sort((a, b) => a - b)[own.length >> 1]);
    const name = $("names").appendChild(element("div", "name", cluster.terms));
    const [w, h] = [name.offsetWidth + 4, name.offsetHeight + 4];
    let best = null;
    for (const gap of [8, 22, 45]) {
      for (const [dx, dy] of [[0, -1], [0, 1], [1, 0], [-1, 0], [1, -1], [-1, -1], [1, 1], [-1, 1]]) {
        const [left, top] = [x - w / 2 + dx * (w / 2 + gap), y - h / 2 + dy * (h / 2 + gap)];
        if (left < 0 || top < 0 || left + w > width || top + h > height - 26) continue;
        if (taken.some((box) => left < box.left + box.w && box.left < left + w && top < box.top + box.h && box.top < top + h)) continue;
        const cost = gap / 4 + places.filter(([px, py]) => px > left - 4 && px < left + w && py > top - 4 && py < top + h).length;
        if (!best || cost < best.cost) best = { left, top, w, h, cost };
      }
    }
    if (!best) { name.remove(); continue; }
    taken.push(best);
    const borderColor = $("colour").value === "label" ? "transparent" : colourOf(cluster.cluster);
    Object.assign(name.style, { left: `${best.left}px`, top: `${best.top}px`, borderColor });
  }
}

function draw(moving = false) {
  const { width, height } = $("map").getBoundingClientRect();
  const [[x0, x1], [y0, y1]] = [0, 1].map((axis) => {
    const values = layer().points.map((point) => point[axis]).sort((a, b) => a - b);
    return [values[0], values.at(-1)];
  });
  const scale = view.zoom * 0.82 * Math.min(width / (x1 - x0 || 1), height / (y1 - y0 || 1));
  places = layer().points.map(([x, y]) => [
    width / 2 + view.x + (x - (x0 + x1) / 2) * scale,
    height / 2 + view.y - (y - (y0 + y1) / 2) * scale,
  ]);
  $("map").classList.toggle("moving", moving);
  dots.forEach((dot, i) => (dot.style.transform = `translate(${places[i][0]}px, ${places[i][1]}px)`));
  placeNames(width, height);
  $("tip").hidden = true;
}

function pointer(event) {
  const box = $("map").getBoundingClientRect();
  return { x: event.clientX - box.left, y: event.clientY - box.top, width: box.width, height: box.height };
}

function hover(event) {
  const { x, y, width, height } = pointer(event);
  let [nearest, reach] = [-1, 12];
  places.forEach(([px, py], i) => {
    if (Math.hypot(px - x, py - y) < reach) [nearest, reach] = [i, Math.hypot(px - x, py - y)];
  });
  const tip = $("tip");
  tip.hidden = nearest < 0;
  if (tip.hidden) return;
  tip.replaceChildren(...sentence(nearest).childNodes, element("div", "quiet", data.labels[nearest]));
  tip.style.left = `${Math.max(Math.min(x + 14, width - tip.offsetWidth), 0)}px`;
  tip.style.top = `${Math.max(y + 14 + tip.offsetHeight > height ? y - 14 - tip.offsetHeight : y + 14, 0)}px`;
}

let grip = null;
$("map").onpointerdown = (event) => {
  grip = { x: event.clientX - view.x, y: event.clientY - view.y };
  $("map").setPointerCapture(event.pointerId);
  hover(event);
};
$("map").onpointerup = $("map").onpointercancel = () => (grip = null);
$("map").onpointermove = (event) => {
  if (!grip) return hover(event);
  Object.assign(view, { x: event.clientX - grip.x, y: event.clientY - grip.y });
  draw();
};
$("map").onmouseleave = () => ($("tip").hidden = true);
$("map").onwheel = (event) => {
  event.preventDefault();
  const { x, y, width, height } = pointer(event);
  const zoom = Math.min(Math.max(view.zoom * Math.exp(-event.deltaY / 400), 0.5), 200);
  const fixed = (at, middle, shift) => at - middle - ((at - middle - shift) * zoom) / view.zoom;
  Object.assign(view, { zoom, x: fixed(x, width / 2, view.x), y: fixed(y, height / 2, view.y) });
  draw();
};
$("reset").onclick = () => {
  Object.assign(view, { zoom: 1, x: 0, y: 0 });
  draw(true);
};
$("search").oninput = () => {
  const query = $("search").value.trim().normalize().toLowerCase();
  const hits = data.sentences.map((parts) => query !== "" && parts.join("").toLowerCase().includes(query));
  dots.forEach((dot, i) => dot.setAttribute("class", !query ? "" : hits[i] ? "match" : "faint"));
  $("matches").textContent = query ? `${hits.filter(Boolean).length} of ${hits.length}` : "";
};
$("layer").oninput = $("colour").onchange = () => {
  describe();
  draw(true);
};
window.onresize = () => draw();

document.title = `${data.word}: sense atlas`;
$("word").textContent = data.word;
$("about").textContent = data.about;
$("layer").value = $("layer").max = data.layers.length - 1;
$("colouring").hidden = !labels.length;
describe();
draw();
