// The whole view: its state, its controls, its address and its export. The page and the widget both make one.

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A set of rows as text for the address, six to a letter.
const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
function spell(rows, total) {
  const sixes = new Uint8Array(Math.ceil(total / 6));
  for (const row of rows) sixes[Math.floor(row / 6)] |= 1 << row % 6;
  return Array.from(sixes, (six) => LETTERS[six]).join("").replace(/A+$/, "");
}
const spelt = (text, row) => (LETTERS.indexOf(text[Math.floor(row / 6)] ?? "A") >> row % 6) & 1;

// A spreadsheet runs a cell that starts so, unless it is a plain number. helpers/corpora/tables.py has the same rule.
const FORMULA = /^(?![-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$)'*(\s*[-+=@]|[\t\r])/;
const csvCell = (value) => `"${FORMULA.test(value) ? "'" : ""}${String(value).replaceAll('"', '""')}"`;

// From low to high. It grows lighter all the way, and shows on white and on black.
const RAMP = ["#3f45c4", "#8f32b0", "#d0437f", "#ee7745", "#eab000"];
const NUMBER = /^[-+−]?(\d+\.?\d*|\.\d+|[1-9]\d{0,2}(,\d{3})+(\.\d*)?)(e[-+]?\d{1,2})?$/i;
const MOST_NUMBERS = 12; // with more, the legend is the scale alone

function onRamp(share) {
  const step = Math.min(Math.floor(share * (RAMP.length - 1)), RAMP.length - 2);
  const [from, to] = [step, step + 1].map((at) => RAMP[at].match(/\w\w/g).map((part) => parseInt(part, 16)));
  return `rgb(${from.map((part, at) => Math.round(part + (to[at] - part) * (share * (RAMP.length - 1) - step)))})`;
}

// Numbers go in order along a scale. Other labels go by size, and past the palette's end they share grey.
function grouping(labels, title) {
  const sizes = new Map();
  for (const label of labels) if (label) sizes.set(label, (sizes.get(label) ?? 0) + 1);
  const values = [...sizes].map(([value, size]) => ({ value, size, number: NUMBER.test(value) ? +value.replaceAll(",", "").replace("−", "-") : NaN }));
  const numbers = values.map(({ number }) => number);
  const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
  const ordered = low < high; // false if any is NaN
  values.sort((a, b) => (ordered ? a.number - b.number : b.size - a.size));
  values.forEach((one, code) => (one.colour = ordered ? onRamp((one.number - low) / (high - low)) : palette(code < COLOURS ? code : -1)));
  const codes = new Map(values.map(({ value }, code) => [value, code]));
  const scale = ordered && { stops: RAMP, ticks: [values[0].value, String(+((low + high) / 2).toPrecision(6)), values.at(-1).value] };
  return { title, values, scale, codes: labels.map((label) => codes.get(label) ?? -1) };
}

const SPACES = {
  standardised: ["Standardised", "Each dimension is centred and scaled, so that a few large ones cannot dominate"],
  probe: ["Probe", "The vectors are first projected by the probe that this map was made with"],
  raw: ["Raw", "The model's vectors are used unchanged, as in the paper"],
};
const GRAINS = {
  broad: ["Broad", "A few large clusters, found among the full vectors. Outliers are in no cluster"],
  coarse: ["Coarse", "Large clusters, found on the 2D map. Outliers join a cluster"],
  fine: ["Fine", "Many small clusters, found on the 2D map. Outliers are in no cluster"],
  mixed: ["Mixed", "Clusters of any size, found on the 2D map. Outliers are in no cluster"],
};

class AtlasView {
  // `address` keeps the state in the page's address, and `onchange(view)` hears of each change. `blank` is the page's HTML and
  // `packed` its data, from which to save a copy. `arranged` has the `state` and the `camera` to start from.
  constructor(root, data, { address = false, onchange = () => {}, blank, packed, arranged = {} }) {
    Object.assign(this, { root, data, address, onchange, blank, packed, all: [...data.sentences.keys()], columns: new Map(data.columns), words: new Map() });
    this.texts = data.sentences.map((parts) => parts.join(""));
    const titled = ([name, labels]) => [name, grouping(labels, name === "label" ? data.label : name)];
    this.groupings = Object.fromEntries(Object.entries(data.groupings).map(titled));
    const colour = "label" in this.groupings ? "label" : "cluster";
    this.opening = { layer: data.layers.at(-1), ...data.opens, colour, tab: "sentences", select: [], search: "", point: null, ...arranged.state };
    this.home = arranged.camera ?? HOME;
    this.panel = new Panel(this);
    this.map = new PointMap({
      label: "The map. Each dot is the word in one sentence.",
      embedded: !address || window !== window.top,
      pick: (row, byKey) => {
        this.pick(row, byKey, byKey);
        this.tapped.scrollIntoView({ block: "nearest" }); // it shows only on a narrow screen
      },
      enclose: (rows, adding) => {
        const all = adding && this.filters.length ? [...this.rows, ...rows] : rows;
        this.select(all.length ? [`drawn.${spell(all, this.all.length)}`] : []);
      },
      moved: () => this.record(false),
      describe: (row) => [sentence(data.sentences[row], this.search), this.panel.about(row, false)],
    });
    this.build();
    if (address) {
      this.readAddress();
      addEventListener("popstate", () => this.readAddress());
    } else this.show(this.opening, this.home);
  }

  build() {
    const { data } = this;
    this.switches = [];
    const choice = (key, title, options) => {
      const buttons = options.map(([value, text, hint]) => {
        const change = key === "tab" ? { tab: value, point: null } : { [key]: value };
        const button = element("button", { value, name: key, title: hint ?? "", onclick: () => this.set(change) }, text);
        this.switches.push(button);
        return button;
      });
      const group = element(key === "tab" ? "div.tabs" : "div.switch", { role: "group", ariaLabel: title }, ...buttons);
      return key === "tab" ? group : options.length > 1 && element("div.control", {}, element("span.quiet", {}, title), group);
    };
    const known = (names, of) => Object.entries(names).filter(([name]) => name in of).map(([name, words]) => [name, ...words]);
    const groups = Object.keys(this.groupings);
    const capital = (name) => name[0].toUpperCase() + name.slice(1);
    const clustered = Object.values(data.spaces).some(({ grains }) => Object.values(grains).flat().some(({ summary }) => summary.length));

    this.slider = element("input.layer", { type: "range", min: 0, max: data.layers.length - 1, disabled: data.layers.length < 2, autocomplete: "off" });
    this.slider.oninput = () => this.set({ layer: data.layers[this.slider.value] }, "layer");
    this.box = element("input.search", { type: "search", placeholder: "Search for a word or phrase", title: "Finds whole words. Add * to match any ending.", ariaLabel: "Search the sentences", autocomplete: "off" });
    this.box.oninput = () => this.set({ search: this.box.value, tab: this.state.tab in this.groupings ? this.state.tab : "sentences", point: null }, "search");
    this.slider.onchange = this.box.onchange = () => (this.gesture = null);
    this.layerName = element("output.layer-name");
    this.method = element("span");
    this.legend = element("div.legend", { role: "group", ariaLabel: "Legend: click to select" });
    this.tapped = element("div.tapped");
    this.status = element("span.count", { role: "status" });
    this.chips = element("span.chips");
    this.spoken = element("div.spoken", { ariaLive: "polite" });
    this.download = element("button.export", { onclick: () => this.export() });
    const related = data.related.map(([name, file]) => element("a", { href: encodeURIComponent(file), ariaCurrent: name === data.word ? "page" : null }, name));

    this.root.classList.add("sense-atlas", "tex2jax_ignore", "mathjax_ignore"); // MathJax would read dollar signs
    // JupyterLab would take the keys. Its shortcuts match the focused element itself, so marking the root is not enough.
    this.root.addEventListener("focusin", ({ target }) => (target.dataset.lmSuppressShortcuts = "true"));
    this.root.onkeydown = (event) => {
      if (event.key !== "Escape" || event.target === this.box) return;
      if (this.map.drawing) this.map.arm(false);
      else if (this.state.point !== null) this.pick(null);
      else this.select([]);
    };
    this.root.replaceChildren(element("div.frame", {},
      element("header", {},
        element("div.title", {}, element("h1", {}, data.word),
          element("p.quiet", {}, `${count(this.all.length)} ${this.all.length > 1 ? "uses" : "use"}${data.corpus && ` from ${data.corpus}`} · ${data.model} · `, this.method),
          related.length && element("nav", { ariaLabel: "Other words" }, ...related)),
        data.notes.length && element("p.notes", {}, data.notes.join(" ")),
        element("div.controls", {},
          element("label.control", {}, element("span.quiet", {}, "Layer"), this.slider, this.layerName),
          choice("space", "Space", known(SPACES, data.spaces)),
          clustered && choice("grain", "Clusters", known(GRAINS, data.spaces[data.opens.space].grains)),
          choice("colour", "Colour", ["cluster", ...groups].map((name) => [name, capital(this.groupings[name]?.title ?? name)])),
          saving(this, element("button.page", { title: "Save a copy of this page that opens with the current view", onclick: () => this.savePage() }, "Page")))),
      element("div.stage", {}, this.map.node, this.tapped, this.legend),
      element("aside", {},
        choice("tab", "What to list", [["sentences", "Sentences"], ["clusters", "Clusters"], ...groups.map((name) => [name, `${capital(name)}s × clusters`])]),
        element("div.finder", {}, this.box, this.download),
        element("div.status", {}, this.status, this.chips),
        this.panel.node),
      this.spoken));
  }

  cluster(id) {
    return this.found.summary.find(({ cluster }) => cluster === id);
  }

  // A key names the map that its cluster was picked on, so the selection stays when another is shown.
  clusterKey(id) {
    const { space, grain, layer } = this.state;
    return ["cluster", space, grain, layer, id].join(".");
  }

  // What a key of the selection stands for: its title, and a test of a row. A key that means nothing here gives nothing.
  filter(key) {
    const [kind, first, grain, layer, id] = key.split(".");
    if (kind === "drawn") return { key, title: "your drawn loop", has: (row) => spelt(first ?? "", row) };
    if (kind === "term" && this.data.terms[+first]) {
      const [term, rows] = this.data.terms[+first];
      const members = new Set(rows);
      return { key, title: `“${term}”`, has: (row) => members.has(row) };
    }
    if (kind === "cluster") {
      const found = this.data.spaces[first]?.grains?.[grain]?.[this.data.layers.indexOf(+layer)];
      const cluster = found?.summary.find((one) => one.cluster === +id);
      const where = [+layer !== this.state.layer && `layer ${layer}`, first !== this.state.space && first, grain !== this.state.grain && grain].filter(Boolean);
      const title = (cluster?.terms ?? "in no cluster") + (where.length ? ` (${where.join(", ")})` : "");
      return found?.clusters.includes(+id) && { key, title, has: (row) => found.clusters[row] === +id };
    }
    const { values, codes } = this.groupings[kind] ?? {};
    return codes?.includes(+first) && { key, title: values[+first]?.value ?? `no ${kind}`, has: (row) => codes[row] === +first };
  }

  select(keys) {
    this.set({ select: keys, tab: "sentences", point: null });
  }

  toggle(key) {
    this.select(String(this.state.select) === key ? [] : [key]);
  }

  pick(row, reveal = false, byKey = false) {
    this.set({ point: row }, byKey && "keys");
    if (reveal && row !== null) this.map.reveal(row);
  }

  // The steps of one `gesture`, such as typing, make one entry in the browser's history.
  set(changes, gesture = null) {
    const state = { ...this.state, ...changes };
    if (JSON.stringify(state) === JSON.stringify(this.state)) return this.map.hover(null);
    const fresh = !gesture || gesture !== this.gesture;
    if (fresh && this.pending) this.writeAddress("replaceState");
    this.gesture = gesture;
    this.show(state);
    this.record(fresh);
  }

  show(state, camera) {
    const { data } = this;
    this.state = state;
    const [space, at] = [data.spaces[state.space], data.layers.indexOf(state.layer)];
    this.points = space.points[at];
    this.found = space.grains[state.grain][at];
    this.clusters = [...this.found.summary].sort((a, b) => b.size - a.size);
    this.neighbours = space.neighbours?.[at][state.point] ?? [];
    const { values, codes } = this.groupings[state.colour] ?? {};
    this.colours = codes?.map((code) => values[code]?.colour ?? palette(-1)) ?? this.found.clusters.map(palette);
    this.filters = state.select.map((key) => this.filter(key)).filter(Boolean);
    if (state.search !== this.query) {
      [this.query, this.search] = [state.search, searcher(state.search, this.words)];
      this.matches = this.all.filter((row) => !this.search || this.search(this.texts[row]).length);
    }
    this.rows = this.matches.filter((row) => this.filters.every(({ has }) => has(row)));
    const chosen = new Uint8Array(this.all.length);
    for (const row of this.rows) chosen[row] = 1;

    const look = [state.space, state.grain, state.layer, state.colour].join();
    if (look !== this.look) [this.look, this.names] = [look, this.nameMap()];
    if (look + state.search !== this.keyed) this.showLegend();
    this.keyed = look + state.search;
    this.showControls(space);
    this.panel.show();
    this.map.show({ points: this.points, colours: this.colours, chosen, point: state.point, neighbours: this.neighbours, names: this.names }, camera);
    this.onchange(this);
  }

  showControls(space) {
    const { state, rows, all } = this;
    for (const button of this.switches) button.ariaPressed = String(state[button.name] === button.value);
    for (const button of this.legend.querySelectorAll("button")) button.ariaPressed = String(state.select.includes(button.value));
    this.slider.value = this.data.layers.indexOf(state.layer);
    this.slider.ariaValueText = this.layerName.textContent = state.layer || "0 (input)";
    if (this.box.value !== state.search) this.box.value = state.search;
    this.method.textContent = space.method;
    const whole = rows.length === all.length;
    this.status.textContent = whole ? `All ${count(all.length)}` : `${count(rows.length)} of ${count(all.length)}`;
    this.download.textContent = whole ? "Export all" : `Export ${count(rows.length)}`;
    Object.assign(this.download, { disabled: !rows.length, title: "Save the listed sentences as a CSV file, with all the columns of their source" });
    this.chips.replaceChildren(...this.filters.map(({ key, title }) => {
      const onclick = () => this.set({ select: state.select.filter((other) => other !== key) });
      return element("button.chip", { onclick, title, ariaLabel: `Deselect ${title}` }, element("span", {}, title), "×");
    }), this.filters.length ? "" : element("span.quiet", {}, "Each dot is the word in one sentence. Click a dot or a name."));
    this.tapped.replaceChildren(...(state.point === null ? [] : this.map.on.describe(state.point)));
    this.spoken.textContent = this.texts[state.point] ?? "";
  }

  // The size of a group, and during a search how many of it match.
  tally(codes, code, size) {
    return (this.search ? `${count(this.matches.filter((row) => codes[row] === code).length)} of ` : "") + count(size);
  }

  // What the colours stand for. `rarer` are the labels that have no colour of their own.
  key() {
    const { colour: by } = this.state;
    const { title = "cluster", values, scale, codes = this.found.clusters } = this.groupings[by] ?? {};
    const entry = (code, text, colour, size) => ({ key: values ? `${by}.${code}` : this.clusterKey(code), text, colour, size, tally: this.tally(codes, code, size) });
    const named = values?.map(({ value, colour, size }, code) => entry(code, value, colour, size))
      ?? this.clusters.map(({ cluster, terms, size }) => entry(cluster, terms, palette(cluster), size));
    const rest = codes.filter((code) => code < 0).length;
    const listed = !values ? named.length : !scale ? COLOURS : named.length > MOST_NUMBERS ? 0 : named.length;
    const none = rest ? [entry(-1, values ? `no ${title}` : "in no cluster", palette(-1), rest)] : [];
    return { title, scale, entries: [...named.slice(0, listed), ...none], rarer: scale ? [] : named.slice(listed) };
  }

  showLegend() {
    const { title, scale, entries, rarer } = this.key();
    const button = ({ key, text, colour, tally }) => element("button", { value: key, onclick: () => this.toggle(key) },
      swatch(colour), element("span.text", {}, text), element("span.quiet", {}, tally));
    const bar = scale && element("div.scale", {}, ...scale.ticks.map((tick) => element("span", {}, tick)));
    bar?.style?.setProperty("--ramp", `linear-gradient(to right, ${RAMP})`);
    const others = rarer.length && element("details", { open: this.legend.querySelector("details")?.open },
      element("summary", {}, `and ${count(rarer.length)} rarer ones, in grey`), element("div", {}, ...rarer.map(button)));
    this.legend.replaceChildren(...[element("strong", {}, title), bar, ...entries.map(button), others].filter(Boolean));
  }

  // The words of a saved picture, and the name of any saved file.
  caption() {
    const { data, state: { layer, space, grain, search }, rows, all } = this;
    const { title, scale, entries, rarer } = this.key();
    const listed = entries.map(({ text, colour, tally }) => ({ text: `${text} (${tally})`, colour }));
    if (rarer.length) listed.push({ text: `rarer: ${rarer.map(({ text, tally }) => `${text} (${tally})`).join(", ")}`, colour: palette(-1) });
    const picked = [...this.filters.map((filter) => filter.title), ...(this.search ? [`the search “${search.trim()}”`] : [])];
    return {
      name: fileName(data.word, "layer", layer, space, grain),
      title: `“${data.word}” in layer ${layer}`,
      legend: { title: `Colour: ${title}`, scale, entries: listed },
      settings: [
        `${count(all.length)} ${all.length > 1 ? "uses" : "use"}${data.corpus && ` from ${data.corpus}`}. Model: ${data.model}. Layer: ${layer}. Space: ${space}. Clusters: ${grain}. Map: ${data.spaces[space].method}.`,
        picked.length && `In colour: ${count(rows.length)} of ${count(all.length)}, selected by ${picked.join(" and ")}.`,
        this.rowsOutOfSight && `${count(this.rowsOutOfSight)} of the dots are outside this zoomed view.`,
        this.state.point !== null && `The ringed dot, which has lines to its nearest neighbours, is this sentence: ${this.texts[this.state.point]}`,
      ],
    };
  }

  get rowsOutOfSight() {
    this.map.settle();
    return this.all.length - this.map.rowsInSight().length;
  }

  savePage() {
    const page = new DOMParser().parseFromString(this.blank, "text/html");
    page.title = `${this.data.word}: sense atlas`;
    page.getElementById("data").textContent = this.packed;
    page.getElementById("atlas").dataset.arranged = JSON.stringify({ state: this.state, camera: this.map.camera });
    download(`${this.caption().name}.html`, new Blob(["<!doctype html>\n", page.documentElement.outerHTML], { type: "text/html" }));
  }

  // Each cluster's name, and then, as in the authors' Context Atlas, the words whose sentences keep to one place.
  nameMap() {
    const { points, all, found } = this;
    const tint = (id) => (this.state.colour === "cluster" && id >= 0 ? palette(id) : null);
    const spread = (rows) => {
      const [x, y] = [0, 1].map((axis) => median(rows.map((row) => points[row][axis])));
      return Float64Array.from(rows, (row) => Math.hypot(points[row][0] - x, points[row][1] - y)).sort()[Math.floor(0.7 * rows.length)];
    };
    const written = new Set();
    const shorten = (terms) => {
      const fresh = terms.filter((term) => !written.has(term)); // or neighbouring clusters would share a name
      const kept = (fresh.length ? fresh : terms).slice(0, this.clusters.length > 6 ? 1 : 2);
      for (const term of kept) written.add(term);
      return kept.join(", ");
    };
    const clusters = this.clusters.map(({ cluster, terms, size }) => ({
      kind: "cluster",
      text: shorten(terms.split(", ")),
      title: `Select this cluster of ${count(size)}: ${terms}`,
      rows: all.filter((row) => found.clusters[row] === cluster),
      size: 1.05 + 0.75 * Math.sqrt(size / all.length),
      colour: tint(cluster),
      onclick: () => this.toggle(this.clusterKey(cluster)),
    }));
    const spreads = new Map([[-1, spread(all)], ...this.clusters.map(({ cluster }, at) => [cluster, spread(clusters[at].rows)])]);
    const terms = this.data.terms.flatMap(([text, rows], index) => {
      const home = median(rows.map((row) => found.clusters[row]));
      // Tight on the whole map, and no wider than its own cluster, or it would say nothing of a place.
      const tightness = spread(rows) / Math.min(0.2 * spreads.get(-1), 0.8 * spreads.get(home));
      if (!(tightness < 1) || written.has(text)) return [];
      const title = `Select the ${count(rows.length)} sentences with “${text}”`;
      const size = Math.min(0.74 + 0.045 * Math.sqrt(rows.length), 1);
      return { kind: "term", text, title, rows, size, colour: tint(home), weight: rows.length * (1.3 - tightness), onclick: () => this.toggle(`term.${index}`) };
    });
    return [...clusters, ...terms.sort((a, b) => b.weight - a.weight).slice(0, 80)];
  }

  record(fresh) {
    if (!this.address) return;
    if (fresh) return this.writeAddress("pushState");
    // Browsers limit how often an address may change.
    this.pending ??= setTimeout(() => this.writeAddress("replaceState"), 300);
  }

  writeAddress(how) {
    clearTimeout(this.pending);
    this.pending = null;
    const changed = Object.entries(this.state).filter(([key, value]) => String(value) !== String(this.opening[key]));
    const fields = new URLSearchParams(changed.map(([key, value]) => [key, key === "select" ? value.join("*") : value]));
    const { zoom, x, y } = this.map.camera;
    if (zoom !== this.home.zoom || x !== this.home.x || y !== this.home.y) fields.set("view", [zoom, x, y].map((number) => +number.toFixed(4)).join("_"));
    history[how](null, "", `#${fields}`);
  }

  // Whatever makes no sense for this atlas falls back on how it opens.
  readAddress() {
    clearTimeout(this.pending);
    this.pending = this.gesture = null;
    const [fields, { data, opening }] = [new URLSearchParams(location.hash.slice(1)), this];
    const among = (key, choices) => [...choices.filter((value) => String(value) === fields.get(key)), opening[key]][0];
    const [space, groups] = [among("space", Object.keys(data.spaces)), Object.keys(this.groupings)];
    const [zoom, x, y] = (fields.get("view") ?? "").split("_").map(Number);
    const camera = [zoom, x, y].every(Number.isFinite) ? { zoom: clamp(zoom, 0.5, 60), x: clamp(x, -0.6, 0.6), y: clamp(y, -0.6, 0.6) } : this.home;
    this.show({
      layer: among("layer", data.layers),
      space,
      grain: among("grain", Object.keys(data.spaces[space].grains)),
      colour: among("colour", ["cluster", ...groups]),
      tab: among("tab", ["sentences", "clusters", ...groups]),
      select: fields.get("select")?.split("*").filter(Boolean) ?? opening.select,
      search: fields.get("search") ?? opening.search,
      point: among("point", [null, ...this.all]),
    }, camera);
  }

  export() {
    const { data, found, points } = this;
    const ofTheView = {
      sentence: (row) => data.sentences[row].join(""),
      keyword: (row) => data.sentences[row][1],
      cluster: (row) => found.clusters[row],
      cluster_name: (row) => this.cluster(found.clusters[row])?.terms ?? "",
      layer: () => this.state.layer,
      space: () => this.state.space,
      grain: () => this.state.grain,
      x: (row) => points[row][0] / 1000,
      y: (row) => points[row][1] / 1000,
    };
    const lines = [data.columns.map(([name]) => name), ...this.rows.map((row) => data.columns.map(([name, cells]) => cells?.[row] ?? ofTheView[name](row)))];
    const text = `\ufeff${lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("")}`;
    download(`${this.caption().name}-${this.rows.length < this.all.length ? "selection" : "all"}.csv`, new Blob([text], { type: "text/csv" }));
  }
}

export default {
  render({ model, el }) {
    const root = el.appendChild(element("div"));
    let sent;
    const onchange = ({ data, rows, state: { layer, space, grain } }) => {
      const shown = { id: data.id, rows, layer, space, grain };
      if (sent === (sent = JSON.stringify(shown))) return;
      model.set("shown", shown);
      model.save_changes();
    };
    const load = async () => {
      const packed = model.get("packed");
      const data = packed && (await unpack(packed));
      if (packed !== model.get("packed")) return; // a newer one has come meanwhile
      // The same uses come a second time, with all their layers.
      const state = data && data.id === root.view?.data.id ? root.view.state : {};
      root.replaceChildren();
      root.view = data ? new AtlasView(root, data, { onchange, blank: model.get("blank"), packed, arranged: { state } }) : null;
    };
    model.on("change:packed", load);
    load();
    const theme = new MutationObserver(() => root.view?.map.draw());
    theme.observe(document.body, { attributeFilter: ["data-jp-theme-light"] });
    return () => theme.disconnect();
  },
};
