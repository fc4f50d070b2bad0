// The map: dots on a canvas, names over them, and the gestures that move it.
// The tree explorer draws on it too. Here and in the other scripts, text reaches the page only through text nodes, never as markup.

const COLOURS = 10; // as many as view.css defines
// A colour is the name of one of view.css's variables, or any colour of CSS.
const palette = (index) => (index < 0 ? "--none" : `--c${index % COLOURS}`);
const inCss = (colour) => (colour.startsWith("--") ? `var(${colour})` : colour);
const median = (values) => Float64Array.from(values).sort()[values.length >> 1];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function element(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  if (classes.length) made.className = classes.join(" ");
  if (tag === "button") made.type = "button";
  made.append(...children.filter(Boolean));
  return made;
}

function tinted(made, colour) {
  made.style.setProperty("--tint", inCss(colour));
  return made;
}

function inside([x, y], ring) {
  let crossings = 0;
  ring.forEach(([ax, ay], i) => {
    const [bx, by] = ring.at(i - 1);
    if (ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay)) crossings++;
  });
  return crossings % 2 === 1;
}

// The points about (0, 0), with their longer side one unit long, and y downward as on a screen.
function centred(points) {
  const [[x0, x1], [y0, y1]] = [0, 1].map((axis) =>
    points.reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [Infinity, -Infinity]));
  const side = Math.max(x1 - x0, y1 - y0) || 1;
  const spots = points.map(([x, y]) => [(x - (x0 + x1) / 2) / side, ((y0 + y1) / 2 - y) / side]);
  return { spots, extent: [(x1 - x0) / side, (y1 - y0) / side] };
}

// For a whole page, as opposed to a widget: it follows the site's switch to dark, and a frame round it takes its height.
function fitSurroundings(root) {
  const { style, classList } = document.documentElement;
  const followTheme = () => {
    try {
      const { mode } = localStorage; // where the site's theme keeps the reader's choice
      const chosen = mode === "light" || mode === "dark";
      style.colorScheme = chosen ? mode : "";
      if (chosen) document.body.dataset.jpThemeLight = mode === "light";
      else delete document.body.dataset.jpThemeLight;
    } catch {} // storage may be forbidden
    root.view.map.draw();
  };
  followTheme();
  addEventListener("storage", followTheme);
  if (parent === window) return;
  classList.add("framed");
  style.scrollbarWidth = "none"; // a bar would change the height
  new ResizeObserver(() => {
    const height = root.offsetHeight + 3;
    if (frameElement) frameElement.style.height = `${height}px`;
    else parent.postMessage({ height }, "*"); // the frame is out of reach, as between files on a disk
  }).observe(root);
}

const HOME = { zoom: 1, x: 0, y: 0 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CORNERS = [[0.8, -0.8], [-0.8, -0.8], [0.8, 0.8], [-0.8, 0.8]];
const GLIDE = 450; // milliseconds

class PointMap {
  // `on` has: label, embedded, pick(row or null), moved(camera); and perhaps describe(row), hovered(row), enclose(rows, adding).
  constructor(on) {
    Object.assign(this, { on, camera: HOME, places: [], names: [], fingers: new Map(), hovered: null, drawing: false });
    const ariaLabel = `${on.label} The arrow keys move from dot to dot. The plus and minus keys zoom.`;
    this.canvas = element("canvas", { tabIndex: 0, role: "application", ariaLabel });
    this.layer = element("div.names");
    this.tip = element("div.tip", { hidden: true });
    const tool = (name, text, title, onclick) => element(`button.${name}`, { title, ariaLabel: title, onclick }, text);
    this.lasso = tool("lasso", "Draw", "Draw a loop around dots to select them (or hold Shift and drag)", () => this.arm(!this.drawing));
    const tools = element("div.tools", {}, on.enclose && this.lasso,
      tool("zoom-in", "+", "Zoom in", () => this.zoom(1.6)),
      tool("zoom-out", "−", "Zoom out", () => this.zoom(1 / 1.6)),
      tool("fit", "Fit", "Show the whole map", () => this.look(HOME)));
    this.node = element("div.map", {}, this.canvas, this.layer, tools, this.tip);
    this.arm(false);
    this.listen();
    new ResizeObserver(() => this.draw()).observe(this.node);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  arm(drawing) {
    this.drawing = drawing;
    this.lasso.ariaPressed = String(drawing);
    this.node.classList.toggle("drawing", drawing);
  }

  // `scene` has: points, colours and chosen, each by row; point and its neighbours; names {text, rows, ...};
  // and perhaps lines {from, to, colour, width, dash, alpha} between rows.
  show(scene, camera) {
    const before = this.scene;
    this.scene = scene;
    if (scene.points !== before?.points) {
      const seen = this.rowsInSight();
      Object.assign(this, centred(scene.points));
      // Another layer has other places, so a close-up goes with its points.
      if (!camera && seen.length) camera = this.camera.zoom > 1 ? this.over(seen.includes(scene.point) ? [scene.point] : seen) : HOME;
      const still = matchMedia("(prefers-reduced-motion: reduce)").matches || this.places.length !== this.spots.length;
      this.glide = still ? null : { from: this.places, start: performance.now() };
    }
    if (scene.names !== before?.names) this.layer.replaceChildren(...(this.names = scene.names.map((name) => this.write(name))).map((name) => name.node));
    for (const name of this.names) name.node.classList.toggle("faint", !name.rows.some((row) => scene.chosen[row]));
    this.camera = camera ?? this.camera;
    this.hover(null);
    this.draw();
  }

  write(name) {
    const node = element(`button.name.${name.kind}`, { onclick: name.onclick, onpointerenter: name.onpointerenter ?? null, title: name.title, tabIndex: -1 }, name.text);
    node.style.fontSize = `${name.size}em`;
    return { ...name, node: name.colour === null ? node : tinted(node, name.colour), spot: this.middle(name.rows) };
  }

  // The place of the row that lies nearest the middle of them all: never an empty spot.
  middle(rows) {
    const [x, y] = [0, 1].map((axis) => median(rows.map((row) => this.spots[row][axis])));
    const far = (row) => Math.hypot(this.spots[row][0] - x, this.spots[row][1] - y);
    return this.spots[rows.reduce((best, row) => (far(row) < far(best) ? row : best))];
  }

  over(rows) {
    const [x, y] = this.middle(rows);
    return { zoom: this.camera.zoom, x, y };
  }

  inSight([x, y]) {
    return x >= 0 && y >= 0 && x <= this.width && y <= this.height;
  }

  rowsInSight() {
    return [...this.places.keys()].filter((row) => this.inSight(this.places[row]));
  }

  reveal(row) {
    if (!this.inSight(this.places[row])) this.look(this.over([row]));
  }

  get scale() {
    const [wide, tall] = this.extent;
    const height = clamp(this.height - 104, 0.5 * this.height, 0.8 * this.height); // clear of the buttons
    return this.camera.zoom * Math.min((0.84 * this.width) / Math.max(wide, 0.3), height / Math.max(tall, 0.3));
  }

  look({ zoom, x, y }) {
    this.camera = { zoom, x: clamp(x, -0.6, 0.6), y: clamp(y, -0.6, 0.6) };
    this.hover(null);
    this.on.moved(this.camera);
  }

  // With no place given, it closes in on the chosen point or the dot nearest the middle, and so never on a blank.
  zoom(factor, at, [dx, dy] = [0, 0]) {
    const centre = [this.width / 2, this.height / 2];
    at ??= factor > 1 ? this.places[this.scene.point ?? this.nearest(centre, Infinity)] ?? centre : centre;
    const zoom = clamp(this.camera.zoom * factor, 0.5, 60);
    const [before, after] = [this.scale, (this.scale * zoom) / this.camera.zoom];
    const shift = (axis, moved) => (at[axis] - moved - centre[axis]) / before - (at[axis] - centre[axis]) / after;
    this.look({ zoom, x: this.camera.x + shift(0, dx), y: this.camera.y + shift(1, dy) });
  }

  // A faded dot is never preferred to a chosen one.
  nearest([x, y], reach, faded = false) {
    let found = null;
    this.places.forEach(([px, py], row) => {
      const distance = Math.hypot(px - x, py - y);
      if (distance < reach && (faded || this.scene.chosen[row])) [found, reach] = [row, distance];
    });
    return found;
  }

  // The next dot in a direction. Dots at one place are passed through in the order of their rows.
  toward([dx, dy]) {
    const from = this.scene.point;
    if (from === null) return this.nearest([this.width / 2, this.height / 2], Infinity);
    const [x, y] = this.places[from];
    let [found, least] = [from, Infinity];
    this.places.forEach(([px, py], row) => {
      const ahead = (px - x) * dx + (py - y) * dy + (row - from) * (dx + dy) * 1e-6;
      const cost = ahead + 2 * Math.abs((px - x) * dy - (py - y) * dx);
      if (ahead > 0 && cost < least && this.scene.chosen[row]) [found, least] = [row, cost];
    });
    return found;
  }

  hover(row, withTip = false) {
    this.hovered = row;
    this.tip.hidden = row === null || !withTip || !this.on.describe;
    this.canvas.classList.toggle("over", row !== null && withTip);
    if (!this.tip.hidden) {
      const [x, y] = this.places[row];
      this.tip.replaceChildren(...this.on.describe(row));
      const { offsetWidth: wide, offsetHeight: tall } = this.tip;
      const top = y + 16 + tall > this.height ? y - 16 - tall : y + 16;
      this.tip.style.translate = `${clamp(x - wide / 2, 4, this.width - wide - 4)}px ${Math.max(top, 4)}px`;
    }
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  listen() {
    const { canvas, node, fingers } = this;
    const at = (event) => {
      const box = canvas.getBoundingClientRect();
      return [event.clientX - box.left, event.clientY - box.top];
    };
    // On the whole map, so that a drag or a pinch may begin on a name.
    node.onpointerdown = (event) => {
      if (event.button || event.target.closest(".tools")) return;
      fingers.set(event.pointerId, at(event));
      this.dragged = fingers.size > 1;
      this.ring = fingers.size === 1 && this.on.enclose && (this.drawing || event.shiftKey) ? [at(event)] : null;
    };
    node.onpointermove = (event) => {
      const [now, last] = [at(event), fingers.get(event.pointerId)];
      if (!last || !event.buttons) {
        fingers.delete(event.pointerId);
        if (event.target.matches(".word")) return;
        const row = event.target === canvas ? this.nearest(now, 14) : null;
        this.on.hovered?.(row);
        return this.hover(row, true);
      }
      if (!this.dragged && Math.hypot(now[0] - last[0], now[1] - last[1]) < 5) return;
      this.dragged = true;
      node.setPointerCapture(event.pointerId);
      const [, other] = [...fingers].find(([id]) => id !== event.pointerId) ?? [];
      fingers.set(event.pointerId, now);
      const step = [now[0] - last[0], now[1] - last[1]];
      if (this.ring) {
        this.ring.push(now);
        this.hover(null);
      } else if (other) {
        const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
        this.zoom(apart(now) / apart(last), [(now[0] + other[0]) / 2, (now[1] + other[1]) / 2], step.map((d) => d / 2));
      } else if (event.pointerType !== "touch" || this.camera.zoom > 1) this.zoom(1, now, step); // else a swipe is the page's
    };
    node.onpointerup = node.onpointercancel = (event) => {
      if (!fingers.delete(event.pointerId)) return;
      const ring = this.ring;
      this.ring = null;
      if (event.type === "pointercancel") return this.hover(null);
      if (ring && this.dragged) {
        this.arm(false);
        this.on.enclose([...this.places.keys()].filter((row) => inside(this.places[row], ring)), event.ctrlKey || event.metaKey);
      } else if (!this.dragged && event.target === canvas) {
        const reach = event.pointerType === "touch" ? 24 : 14;
        this.on.pick(this.nearest(at(event), reach) ?? this.nearest(at(event), reach / 2, true));
      }
    };
    node.onpointerleave = () => {
      this.on.hovered?.(null);
      this.hover(null);
    };
    node.addEventListener("wheel", (event) => {
      // Inside a longer page, the wheel scrolls that until the map has been clicked.
      if (this.on.embedded && !event.ctrlKey && document.activeElement !== canvas) return;
      event.preventDefault();
      this.zoom(Math.exp((-event.deltaY * (event.deltaMode ? 30 : 1)) / (event.ctrlKey ? 100 : 400)), at(event));
    }, { passive: false });
    canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in ARROWS) this.on.pick(this.toward(ARROWS[event.key]), true);
      else if ("+=-".includes(event.key)) this.zoom(event.key === "-" ? 1 / 1.6 : 1.6);
      else if (event.key === "0") this.look(HOME);
      else return;
      event.preventDefault();
    };
  }

  // Ends any glide at once.
  settle() {
    this.glide = null;
    this.draw();
  }

  draw() {
    cancelAnimationFrame(this.frame);
    this.frame = null;
    // While it is hidden, as on paper, it keeps its last size.
    if (this.node.clientWidth || !this.width) ({ clientWidth: this.width, clientHeight: this.height } = this.node);
    if (!this.scene) return;
    const { scale, camera, width, height } = this;
    const place = ([x, y]) => [width / 2 + (x - camera.x) * scale, height / 2 + (y - camera.y) * scale];
    const ends = (this.places = this.spots.map(place));
    const time = this.glide ? (performance.now() - this.glide.start) / GLIDE : 1;
    if (time < 1) {
      const share = 1 - (1 - time) ** 3;
      this.places = ends.map((to, row) => this.glide.from[row].map((from, axis) => from + (to[axis] - from) * share));
      this.frame = requestAnimationFrame(() => this.draw());
    }
    // A word travels with its dot. The names of groups wait until their dots have arrived.
    const waiting = time < 1 && this.names[0]?.kind !== "word";
    this.layer.classList.toggle("moving", waiting);
    this.node.classList.toggle("close", camera.zoom > 1);
    if (!this.node.clientWidth) return;
    this.paint();
    if (!waiting) this.placeNames(place, ends);
  }

  // What there is to draw, from the bottom up, on the canvas and in a saved picture alike.
  marks() {
    const { places, scene } = this;
    const room = Math.min(this.width, this.height) / 700;
    const radius = clamp((17 / places.length ** 0.24) * room ** 0.5 * this.camera.zoom ** 0.3, 1.6, 7);
    const seen = this.rowsInSight();
    const dot = (row, look) => ({ at: places[row], colour: scene.colours[row], radius, alpha: 1, ...look });
    const ringed = (rows, grown, ring) => rows.filter((row) => row !== null).map((row) => dot(row, { radius: radius + grown, ring }));
    const links = [...(scene.lines ?? []), ...scene.neighbours.map((to) => ({ from: scene.point, to, colour: "--ink", width: 1 }))];
    return {
      lines: links.map((line) => ({ ...line, from: places[line.from], to: places[line.to] })),
      dots: [
        ...seen.filter((row) => !scene.chosen[row]).map((row) => dot(row, { colour: "--none", radius: radius * 0.75, alpha: 0.3 })),
        ...seen.filter((row) => scene.chosen[row]).map((row) => dot(row, { alpha: scene.lines ? 1 : 0.8 })),
        ...ringed(scene.neighbours, 1, 1.2),
        ...ringed([scene.point, this.hovered], 3.5, 2.5),
      ],
    };
  }

  paint() {
    const { canvas } = this;
    const [ratio, style, pen, inks] = [devicePixelRatio, getComputedStyle(canvas), canvas.getContext("2d"), {}];
    const ink = (colour) => (inks[colour] ??= style.getPropertyValue(colour) || colour);
    const [wide, tall] = [Math.round(this.width * ratio), Math.round(this.height * ratio)];
    if (canvas.width !== wide || canvas.height !== tall) Object.assign(canvas, { width: wide, height: tall });
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    const trace = (spots, { colour, width, dash = [], alpha = 1 }) => {
      Object.assign(pen, { strokeStyle: ink(colour), lineWidth: width, globalAlpha: alpha });
      pen.setLineDash(dash);
      pen.beginPath();
      for (const spot of spots) pen.lineTo(...spot);
      pen.stroke();
      pen.setLineDash([]);
    };
    const { lines, dots } = this.marks();
    for (const line of lines) trace([line.from, line.to], line);
    let last;
    for (const { at, radius, colour, alpha, ring } of dots) {
      if (colour !== last) pen.fillStyle = ink((last = colour));
      pen.globalAlpha = alpha;
      pen.beginPath();
      pen.arc(...at, radius, 0, 2 * Math.PI);
      pen.fill();
      if (ring) Object.assign(pen, { strokeStyle: ink("--ink"), lineWidth: ring }).stroke();
    }
    if (this.ring) {
      trace([...this.ring, this.ring[0]], { colour: "--ink", width: 1.5 });
      Object.assign(pen, { fillStyle: ink("--ink"), globalAlpha: 0.07 }).fill();
    }
  }

  // In order of weight, each name takes the spot by its points that hides the fewest dots. With none free, it waits for a zoom.
  placeNames(place, ends) {
    const CELL = 12;
    const [across, dots] = [Math.ceil(this.width / CELL) + 1, []];
    const along = ({ from, to }) => Array.from({ length: 40 }, (_, step) => ends[from].map((at, axis) => at + ((ends[to][axis] - at) * step) / 40));
    for (const [x, y] of [...ends, ...(this.scene.lines ?? []).flatMap(along)]) if (this.inSight([x, y])) dots[Math.floor(y / CELL) * across + Math.floor(x / CELL)] = 1;
    const covered = ([left, top, w, h]) => {
      let count = 0;
      for (let y = Math.floor(top / CELL); y * CELL < top + h; y++)
        for (let x = Math.floor(left / CELL); x * CELL < left + w; x++) count += dots[y * across + x] ?? 0;
      return count;
    };
    const taken = Array.from(this.node.querySelectorAll(".tools, .badge"), (one) => [one.offsetLeft, one.offsetTop, one.offsetWidth, one.offsetHeight]);
    if (this.scene.lines) taken.push(...ends.map(([x, y]) => [x - 5, y - 5, 10, 10])); // so few dots can all stay clear
    const clash = ([l, t, w, h]) => taken.some(([l2, t2, w2, h2]) => l < l2 + w2 && l2 < l + w && t < t2 + h2 && t2 < t + h);
    const sizes = this.names.map(({ node }) => [node.offsetWidth + 6, node.offsetHeight + 2]);
    let terms = (this.width * this.height) / 30000;
    this.names.forEach((name, index) => {
      const { node, spot, kind, rows: [row] } = name;
      const [[x, y], [w, h]] = [place(spot), sizes[index]];
      let best = null;
      const gaps = kind === "word" ? [6, 14, 24, 34, 44, 56, 72, 96] : kind === "cluster" ? [6, 18, 34, 54] : terms > 0 ? [3, 12] : [];
      for (const gap of this.inSight([x, y]) ? gaps : []) {
        for (const [dx, dy] of [[0, -1], [0, 1], [1, 0], [-1, 0], ...(kind === "word" ? CORNERS : [])]) {
          const box = [clamp(x - w / 2 + dx * (w / 2 + gap), 0, this.width - w), clamp(y - h / 2 + dy * (h / 2 + gap), 0, this.height - h), w, h];
          const cost = gap / (kind === "word" ? 1.5 : 5) + covered(box);
          if (!clash(box) && !(best?.cost <= cost)) best = { box, cost };
        }
      }
      node.style.visibility = best ? "visible" : "hidden";
      name.box = best?.box;
      if (!best) return;
      taken.push(best.box);
      if (kind === "term") terms--;
      const [left, top] = [0, 1].map((axis) => best.box[axis] + this.places[row][axis] - ends[row][axis]);
      node.style.translate = `${left + 3}px ${top + 1}px`;
    });
  }
}
