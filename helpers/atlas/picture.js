// The map as it is arranged, with its names, legend and settings, as a picture to save or to print.

const FONT = "Helvetica, Arial, sans-serif"; // drawing programs do not know system-ui
const MARGIN = 16;
const NARROWEST = 480; // pixels; on a phone the map stands in the middle of a wider picture
const PNG_WIDTH = 2800; // pixels: 400 dots an inch across a page

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, typeof value === "number" ? +value.toFixed(2) : value);
  // XML has no way to write most control characters.
  made.append(...children.filter(Boolean).map((child) => (typeof child === "string" ? child.toWellFormed().replace(/[\0-\x1f\ufffe\uffff]/g, " ") : child)));
  return made;
}

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

const fileName = (...parts) => parts.join("-").replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").replace(/^-|-$/g, "");

// A sheet that is filled from the top down.
class Sheet {
  constructor(width, paint) {
    Object.assign(this, { width, paint, y: MARGIN, parts: [], pen: element("canvas").getContext("2d") });
  }

  measure(text, size, weight = 400) {
    this.pen.font = `${weight} ${size}px ${FONT}`;
    return this.pen.measureText(text).width;
  }

  wrap(text, room, size, weight) {
    const lines = [""];
    for (const piece of text.match(/\S{1,24}\s*/gu) ?? []) {
      if (lines.at(-1) && this.measure(lines.at(-1) + piece.trim(), size, weight) > room) lines.push("");
      lines[lines.length - 1] += piece;
    }
    return lines.map((line) => line.trim());
  }

  write(text, { size = 13, weight = 400, colour = "--ink" } = {}) {
    for (const line of this.wrap(text, this.width - 2 * MARGIN, size, weight)) {
      this.y += 1.35 * size;
      this.parts.push(shape("text", { x: MARGIN, y: this.y - 0.35 * size, "font-size": size, "font-weight": weight, fill: this.paint(colour) }, line));
    }
  }

  map(map) {
    const { paint } = this;
    const { lines, dots } = map.marks();
    const strokes = lines.map(({ from: [x1, y1], to: [x2, y2], colour, width, dash, alpha }) =>
      shape("line", { x1, y1, x2, y2, stroke: paint(colour), "stroke-width": width, "stroke-dasharray": dash?.join(" ") ?? "none", "stroke-opacity": alpha ?? 1 }));
    const circles = dots.map(({ at: [cx, cy], radius, colour, alpha, ring }) =>
      shape("circle", { cx, cy, r: radius, fill: paint(colour), "fill-opacity": alpha, ...(ring && { stroke: paint("--ink"), "stroke-width": ring }) }));
    const names = map.names.filter(({ box }) => box).flatMap(({ node, text, box: [left, top, wide, tall] }) => {
      const { color, fontSize, fontWeight, opacity } = getComputedStyle(node);
      const size = parseFloat(fontSize) * Math.min(1, wide / this.measure(text, parseFloat(fontSize), fontWeight));
      const place = { x: left + wide / 2, y: top + tall / 2 + 0.35 * size, "text-anchor": "middle", "font-size": size, "font-weight": fontWeight, opacity };
      // The halo is a copy underneath, since not every drawing program knows paint-order.
      const halo = { fill: "none", stroke: "#ffffff", "stroke-width": 3, "stroke-linejoin": "round", "aria-hidden": "true" };
      return [shape("text", { ...place, ...halo }, text), shape("text", { ...place, fill: paint(color) }, text)];
    });
    this.parts.push(shape("svg", { x: (this.width - map.width) / 2, y: this.y, width: map.width, height: map.height }, ...strokes, ...circles, ...names));
    this.y += map.height;
  }

  // A continuous scale, with its `ticks` evenly spaced.
  scale({ stops, ticks }) {
    const [left, wide, top] = [MARGIN + 24, 300, this.y + 4];
    const colours = stops.map((colour, at) => shape("stop", { offset: at / (stops.length - 1), "stop-color": colour }));
    this.parts.push(shape("linearGradient", { id: "scale" }, ...colours), shape("rect", { x: left, y: top, width: wide, height: 10, fill: "url(#scale)" }),
      ...ticks.map((tick, at) => shape("text", { x: left + (wide * at) / (ticks.length - 1), y: top + 24, "text-anchor": "middle", fill: this.paint("--ink") }, tick)));
    this.y += 36;
  }

  // Each has a `text` and a `colour`, and is a dot, or a line if it has a `width`.
  entries(entries) {
    let x = Infinity;
    for (const { text, colour, width, dash } of entries) {
      const [indent, fill] = [width ? 30 : 15, this.paint(colour)];
      this.wrap(text, this.width - 2 * MARGIN - indent, 13).forEach((line, at) => {
        const wide = indent + this.measure(line, 13);
        if (at || x + wide > this.width - MARGIN) [x, this.y] = [MARGIN, this.y + 20];
        const y = this.y - 10;
        if (!at) this.parts.push(width ? shape("line", { x1: x, x2: x + 24, y1: y, y2: y, stroke: fill, "stroke-width": width, "stroke-dasharray": dash?.join(" ") ?? "none" }) : shape("circle", { cx: x + 5, cy: y, r: 5, fill }));
        this.parts.push(shape("text", { x: x + indent, y: y + 4.5, fill: this.paint("--ink") }, line));
        x += wide + 20;
      });
    }
  }
}

// `view` has a `root`, a `map`, and `caption()`, which gives {name, title, settings, legend: {title, scale, entries}}.
// The picture is on white, whatever the theme.
function picture({ root, map }, { title, settings, legend }) {
  root.classList.add("on-paper");
  map.settle();
  const [style, pen, known] = [getComputedStyle(root), element("canvas").getContext("2d", { willReadFrequently: true }), new Map()];
  // As #rrggbb, which every program reads.
  const paint = (colour) => {
    if (!known.has(colour)) {
      pen.fillStyle = style.getPropertyValue(colour) || colour;
      pen.fillRect(0, 0, 1, 1);
      known.set(colour, `#${Array.from(pen.getImageData(0, 0, 1, 1).data.slice(0, 3), (part) => part.toString(16).padStart(2, "0")).join("")}`);
    }
    return known.get(colour);
  };
  const sheet = new Sheet(Math.max(map.width, NARROWEST), paint);
  sheet.write(title, { size: 20, weight: 700 });
  sheet.map(map);
  sheet.write(legend.title, { weight: 700 });
  if (legend.scale) sheet.scale(legend.scale);
  sheet.entries(legend.entries);
  sheet.y += 8;
  for (const line of settings.filter(Boolean)) sheet.write(line, { size: 12, colour: "--quiet" });
  root.classList.remove("on-paper");
  const [width, height] = [sheet.width, Math.ceil(sheet.y + MARGIN)];
  return shape("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT, "font-size": 13 },
    shape("title", {}, title), shape("rect", { width, height, fill: "#ffffff" }), ...sheet.parts);
}

async function savePicture(view, kind) {
  const caption = view.caption();
  const text = new XMLSerializer().serializeToString(picture(view, caption));
  if (kind === "svg") return download(`${caption.name}.svg`, new Blob([text], { type: "image/svg+xml" }));
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const canvas = element("canvas", { width: PNG_WIDTH, height: Math.round((PNG_WIDTH * image.height) / image.width) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download(`${caption.name}.png`, blob));
}

// The buttons that save a view. On paper the picture stands in for it, since a browser lays a page out anew to print it.
function saving(view, ...others) {
  const printed = element("div.printed");
  addEventListener("beforeprint", () => {
    if (group.isConnected && view.map.width) view.root.appendChild(printed).replaceChildren(picture(view, view.caption()));
  });
  addEventListener("afterprint", () => printed.remove());
  const button = (kind, title) => element(`button.${kind}`, { title, onclick: () => savePicture(view, kind) }, kind.toUpperCase());
  const group = element("div.control.saving", {}, element("span", {}, "Save"), element("div.switch", { role: "group", ariaLabel: "Save" },
    button("svg", "Save the current view as a vector picture, for a paper"), button("png", "Save the current view as an image, for a slide"), ...others));
  return group;
}
