// What stands beside the map: the sentences, the clusters, and labels against clusters.

// How many sentences are added to the list at a time. In a narrow frame the list does not scroll, so it is short.
const PAGE = parent !== window && innerWidth <= 680 ? 3 : 60;
const WIKIPEDIA = /^https?:\/\/[a-z-]+\.wikipedia\.org\//;
const count = (number) => number.toLocaleString("en");
const swatch = (colour) => tinted(element("span.swatch"), colour);

// The whole sentence, with its keyword and the search's matches marked.
function sentence([before, word, after], search) {
  const text = before + word + after;
  const hits = search ? search(text) : [];
  const marked = (from, to) => {
    const pieces = [];
    for (const [start, end] of hits.filter(([start, end]) => start < to && end > from)) {
      if (end <= from) continue; // matches may overlap
      pieces.push(text.slice(from, Math.max(start, from)), element("span.hit", {}, text.slice(Math.max(start, from), (from = Math.min(end, to)))));
    }
    return [...pieces, text.slice(from, to)];
  };
  const [start, stop] = [before.length, before.length + word.length];
  return element("p.sentence", { dir: "auto" }, ...marked(0, start), element("mark", {}, ...marked(start, stop)), ...marked(stop, text.length));
}

class Panel {
  constructor(view) {
    this.view = view;
    this.node = element("div.panel", { role: "tabpanel" });
    this.node.onscroll = () => this.node.scrollTop + 2 * this.node.clientHeight > this.node.scrollHeight && this.more?.();
    new ResizeObserver(() => this.fit()).observe(this.node);
  }

  // A table that is too wide becomes a list, so that no column is out of sight.
  fit() {
    const holder = this.node.querySelector(".counts");
    holder?.classList.remove("wrapped");
    holder?.classList.toggle("wrapped", holder.scrollWidth > holder.clientWidth);
  }

  // Which cluster a use is in, its label, and where it came from.
  about(row, linked) {
    const { view } = this;
    const cluster = view.cluster(view.found.clusters[row]);
    const [label, source, url] = ["label", "source", "url"].map((name) => view.columns.get(name)?.[row]);
    const credit = linked && WIKIPEDIA.test(url) ? element("a", { href: url, target: "_blank", rel: "noopener", tabIndex: -1 }, source || url) : source;
    const parts = [cluster?.terms.split(", ")[0], label, credit].filter(Boolean);
    return element("p.about", {}, swatch(view.colours[row]), ...parts.flatMap((part) => [" · ", part]).slice(1));
  }

  item(row) {
    const { view } = this;
    const pick = () => view.pick(row, true);
    const item = element("li", { tabIndex: -1 }, sentence(view.data.sentences[row], view.search), this.about(row, true));
    item.dataset.row = row;
    item.onclick = (event) => event.target.closest("a") || String(getSelection()) || pick(); // not while copying text
    item.onpointerenter = item.onfocus = () => view.map.hover(row);
    item.onpointerleave = item.onblur = () => view.map.hover(null);
    item.onkeydown = (event) => {
      if (!["Enter", "ArrowDown", "ArrowUp"].includes(event.key)) return;
      event.preventDefault(); // or Enter would go on to press the button that gets the focus
      if (event.key === "Enter") return pick();
      if (!item.nextSibling) this.more?.();
      (event.key === "ArrowDown" ? item.nextSibling : item.previousSibling)?.focus();
    };
    return item;
  }

  list(name, rows) {
    const list = element(`ol.${name}`, {}, ...rows.map((row) => this.item(row)));
    if (rows.length) list.firstChild.tabIndex = 0;
    return list;
  }

  sentences() {
    const { rows, state, filters } = this.view;
    const list = this.list("uses", rows.slice(0, PAGE));
    const button = element("button.more", { onclick: () => this.more() }, "Show more");
    this.more = () => {
      list.append(...rows.slice(list.children.length, list.children.length + PAGE).map((row) => this.item(row)));
      button.hidden = list.children.length === rows.length;
    };
    button.hidden = rows.length <= PAGE;
    const none = !rows.length && element("p.empty", {}, `No sentence${filters.length ? " of this selection" : ""} matches.`,
      state.search && " A search looks for whole words. Add * to match any ending, as in bank*.");
    return [list, button, none];
  }

  point(row) {
    const { view } = this;
    const cluster = view.cluster(view.found.clusters[row]);
    const own = [...view.columns].filter(([name, cells]) => cells?.[row] && cells[row] !== view.texts[row] && !["label", "source", "url", "start", "stop"].includes(name));
    return [
      element("div.actions", {},
        element("button.back", { onclick: () => view.pick(null) }, "← Back to the list"),
        cluster && element("button.its-cluster", { onclick: () => view.select([view.clusterKey(cluster.cluster)]) }, `Select its cluster (${count(cluster.size)})`)),
      element("div.point", {}, sentence(view.data.sentences[row], view.search), this.about(row, true),
        own.length && element("dl", {}, ...own.flatMap(([name, cells]) => [element("dt", {}, name), element("dd", {}, cells[row])]))),
      view.neighbours.length && element("h2", {}, "Nearest neighbours ", element("span.quiet", {}, "by cosine similarity of the full vectors, not by distance on the map")),
      this.list("neighbours", view.neighbours),
    ];
  }

  clusters() {
    const { view } = this;
    const cards = view.clusters.map((cluster) => {
      const onclick = () => view.select([view.clusterKey(cluster.cluster)]);
      const title = element("button", { onclick }, cluster.terms, element("span.quiet", {}, ` · ${view.tally(view.found.clusters, cluster.cluster, cluster.size)}`));
      const central = cluster.central.slice(0, 2).map((row) => sentence(view.data.sentences[row]));
      return tinted(element("section", {}, element("h2", {}, title), ...central), palette(view.state.colour === "cluster" ? cluster.cluster : -1));
    });
    return cards.length ? cards : [element("p.empty", {}, "This map has no clusters.")];
  }

  agreement(name) {
    const { view } = this;
    const [{ values, codes }, { clusters, agreement }] = [view.groupings[name], view.found];
    if (!view.clusters.length) return [element("p.empty", {}, `This map has no clusters to compare the ${name}s with.`)];
    const columns = [...view.clusters.map((cluster) => cluster.cluster), ...(clusters.includes(-1) ? [-1] : [])];
    const cells = values.map(() => new Map());
    for (const row of view.matches) cells[codes[row]]?.set(clusters[row], (cells[codes[row]].get(clusters[row]) ?? 0) + 1);
    const choose = (keys, ...content) => element("button", { onclick: () => view.select(keys) }, ...content);
    const key = (by, colour) => view.state.colour === by && swatch(colour);
    const short = (id) => view.cluster(id)?.terms.split(", ")[0] ?? "none";
    const head = columns.map((id) => element("th", { scope: "col", title: view.cluster(id)?.terms ?? "" },
      choose([view.clusterKey(id)], key("cluster", palette(id)), short(id))));
    const body = values.flatMap(({ value, colour }, code) => {
      const size = [...cells[code].values()].reduce((sum, uses) => sum + uses, 0);
      if (!size) return []; // the search finds none of its uses
      return element("tr", {}, element("th", { scope: "row" }, choose([`${name}.${code}`], key(name, colour), value)), ...columns.map((id) => {
        const uses = cells[code].get(id);
        const cell = element("td", {}, uses ? choose([`${name}.${code}`, view.clusterKey(id)], element("span.column", {}, `${short(id)}: `), count(uses)) : "·");
        cell.style.setProperty("--share", `${(38 * (uses ?? 0)) / size}%`);
        return cell;
      }));
    });
    const score = agreement[name];
    const unlabelled = view.matches.filter((row) => codes[row] < 0).length;
    return [
      element("p.score", {}, ...(score === null ? [`Agreement cannot be scored. That needs at least two different ${name}s, and one that occurs more than once.`] : [
        element("strong", {}, score.toFixed(2).replace("-0.00", "0.00")),
        ` is the agreement between ${name}s and clusters (adjusted mutual information). Chance gives 0, and a perfect match gives 1.`])),
      view.search && element("p.hint", {}, `The table counts the ${count(view.matches.length)} uses that match the search. The score is for all uses.`),
      element("div.counts", {}, element("table", {},
        element("thead", {}, element("tr", {}, element("td", {}, view.groupings[name].title), ...head)), element("tbody", {}, ...body))),
      element("p.hint", {}, "Click a count to read its sentences.",
        unlabelled && ` Uses with no ${name} (${count(unlabelled)}) are left out.`),
    ];
  }

  // The list keeps its place while the layer moves, and while one of its points is being read.
  show() {
    const { state, rows } = this.view;
    const { node } = this;
    const page = state.point === null ? JSON.stringify([state.tab, state.select, state.search]) : null;
    const focused = node.contains(document.activeElement);
    if (this.listed) this.place = { page: this.listed, top: node.scrollTop, length: node.querySelectorAll(".uses li").length };
    this.more = null;
    const parts = state.point !== null ? this.point(state.point) : state.tab === "sentences" ? this.sentences()
      : state.tab === "clusters" ? this.clusters() : this.agreement(state.tab);
    node.replaceChildren(...parts.filter(Boolean));
    this.fit();
    const kept = page === this.place?.page ? this.place : { top: 0, length: 0 };
    while (this.more && node.querySelector(".uses").children.length < Math.min(kept.length, rows.length)) this.more();
    node.scrollTop = kept.top;
    if (focused) (node.querySelector(`.uses [data-row="${this.read}"]`) ?? node.querySelector("button:not([hidden]), li"))?.focus({ preventScroll: true });
    [this.listed, this.read] = [page, state.point];
  }
}
