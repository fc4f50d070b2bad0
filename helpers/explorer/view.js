// The tree explorer: one sentence's words on the atlas's map, with the tree that their distances suggest beside the true one.

const CLOSE = 1.5; // under this squared distance, the paper joins two words that share no edge by a dotted line
const LINES = {
  right: { text: "correct edge", colour: "--c0", width: 2.5 },
  wrong: { text: "wrong edge", colour: "--c1", width: 2.5 },
  missed: { text: "missed edge", colour: "--none", width: 1.2 },
  close: { text: "close, but with no true edge", colour: "--ink", width: 2, dash: [2, 4] },
};
const SCHEMES = [
  ["links", "Above the noun", "sank → in → storm, as in the trees that the probes were trained on"],
  ["leaves", "Under the noun", "sank → storm → in, as in the paper's pictures"],
];

const edgesOf = (heads) => heads.flatMap((head, word) => (head < 0 ? [] : [[word, head]]));
const joined = (heads, [a, b]) => heads[a] === b || heads[b] === a;
const squared = (layer, a, b) => (a === b ? 0 : layer.squared[Math.max(a, b)][Math.min(a, b)]);
const found = (guess, heads) => edgesOf(guess).filter((edge) => joined(heads, edge)).length;
const percent = (share) => `${Math.round(100 * share)}%`;
const stroke = ({ colour, width, dash }) => ({ style: `stroke: ${inCss(colour)}`, "stroke-width": width, "stroke-dasharray": dash?.join(" ") ?? "none" });

// The number of edges between two words.
function steps(heads, a, b) {
  const upward = (word) => (word < 0 ? [] : [word, ...upward(heads[word])]);
  const [first, second] = [upward(a), upward(b)];
  return first.length + second.length - 2 * first.filter((word) => second.includes(word)).length;
}

class TreeExplorer {
  constructor(root, data) {
    Object.assign(this, { root, data, state: { sentence: 0, layer: data.opens, scheme: "links", word: null }, pointed: null });
    this.map = new PointMap({
      label: "The map, with a dot for each word.",
      embedded: true,
      pick: (word) => this.set({ word }),
      hovered: (word) => this.point(word),
      moved: () => {},
    });
    this.build();
    this.set({});
  }

  build() {
    const { sentences, model, credit } = this.data;
    const choose = (sentence) => this.set({ sentence: (sentence + sentences.length) % sentences.length, word: null });
    const step = (by, text, title) => element("button", { title, ariaLabel: title, onclick: () => choose(this.state.sentence + by) }, text);
    this.menu = element("select", { ariaLabel: "Sentence", autocomplete: "off", onchange: () => choose(this.menu.selectedIndex) }, ...sentences.map(({ text }) => element("option", {}, text)));
    this.slider = element("input.layer", { type: "range", min: 0, max: sentences[0].layers.length - 1, autocomplete: "off", oninput: () => this.set({ layer: +this.slider.value }) });
    this.switches = SCHEMES.map(([value, text, title]) => element("button", { name: "scheme", value, title, onclick: () => this.set({ scheme: value }) }, text));
    this.bars = sentences[0].layers.map((_, layer) => element("button", { onclick: () => this.set({ layer }) }, element("span"), String(layer)));
    this.layerName = element("output.layer-name");
    this.reading = element("p.reading", { ariaLive: "polite" });
    this.lesson = element("p.lesson");
    this.score = element("p.score", { role: "status" });
    this.badge = this.map.node.appendChild(element("span.badge", { ariaHidden: "true" }));
    this.hint = element("p.hint");
    this.arcs = shape("svg", { class: "arcs", role: "img", "aria-label": "The words, with the true tree on their left and the predicted tree on their right" });
    this.arcs.onpointerleave = this.map.layer.onpointerleave = () => this.point(null);
    const key = Object.values(LINES).map((line) => element("span", {}, shape("svg", {}, shape("line", { x2: 24, y1: 4, y2: 4, ...stroke(line) })), line.text));
    this.root.addEventListener("keydown", (event) => event.key === "Escape" && this.set({ word: null }));
    this.root.replaceChildren(element("div.frame", {},
      element("header", {},
        element("div.chooser", {}, step(-1, "‹", "Previous sentence"), this.menu, step(1, "›", "Next sentence")),
        element("div.controls", {},
          element("label.control", {}, element("span.quiet", {}, "Layer"), this.slider, this.layerName),
          element("div.control", {}, element("span.quiet", {}, "Prepositions"), element("div.switch", { role: "group", ariaLabel: "Prepositions" }, ...this.switches)),
          saving(this))),
      element("div.stage", {}, this.map.node, element("div.legend", {}, ...key), this.reading, this.lesson),
      element("aside", {}, this.score, element("div.bars", { role: "group", ariaLabel: "The score in each layer" }, ...this.bars), this.hint, this.arcs),
      element("footer", {}, "A probe projects each word's vector to a point. The predicted tree is the minimum spanning tree of those points. It uses all their dimensions, and the map shows two. Punctuation is left out. ",
        `Model: ${model}. The example sentences and their trees are from ${credit}.`)));
  }

  set(changes) {
    const before = this.sentence;
    const state = Object.assign(this.state, changes);
    const sentence = (this.sentence = this.data.sentences[state.sentence]);
    [this.layer, this.tree] = [sentence.layers[state.layer], sentence.trees[state.scheme]];
    this.truth = sentence.typed ? "parser's tree" : "true tree";
    this.menu.selectedIndex = state.sentence;
    this.slider.value = state.layer;
    this.slider.ariaValueText = this.layerName.textContent = state.layer || "0 (input)";
    for (const button of this.switches) button.ariaPressed = String(button.value === state.scheme);
    if (sentence !== before) [this.map.places, this.pointed] = [[], null]; // other words, so nothing glides
    this.showMap(sentence !== before ? HOME : undefined);
    this.showScores();
    this.showLesson();
    this.showArcs();
    this.showWord();
  }

  // The word under the pointer is read in place of the one that was clicked.
  point(word) {
    if (word === this.pointed) return;
    this.pointed = word;
    this.map.hover(word);
    this.showWord();
  }

  showMap(camera) {
    const { sentence: { words }, layer, tree: { heads } } = this;
    const line = (kind) => ([from, to]) => ({ from, to, kind, ...LINES[kind] });
    const pairs = words.flatMap((_, a) => words.slice(0, a).map((_, b) => [a, b]));
    this.lines = [
      ...edgesOf(heads).filter((edge) => !joined(layer.guess, edge)).map(line("missed")),
      ...edgesOf(layer.guess).map((edge) => line(joined(heads, edge) ? "right" : "wrong")(edge)),
      ...pairs.filter((pair) => !joined(heads, pair) && squared(layer, ...pair) < CLOSE).map(line("close")),
    ];
    const names = words.map((text, word) => ({
      kind: "word", text, title: "", rows: [word], size: 1.05, colour: null, onclick: () => this.set({ word }), onpointerenter: () => this.point(word),
    }));
    const colours = words.map(() => "--quiet");
    this.map.show({ points: layer.plane, colours, chosen: words.map(() => 1), point: this.state.word, neighbours: [], names, lines: this.lines }, camera);
  }

  showScores() {
    const { sentence, state, layer, tree: { heads } } = this;
    const share = (one, at) => found(one.layers[at].guess, one.trees[state.scheme].heads) / (one.words.length - 1);
    const stored = this.data.sentences.filter(({ typed }) => !typed);
    this.bars.forEach((bar, at) => {
      const [own, mean] = [share(sentence, at), stored.reduce((sum, one) => sum + share(one, at), 0) / stored.length].map(percent);
      bar.style.cssText = `--own: ${own}; --mean: ${mean}`;
      bar.title = bar.ariaLabel = `Layer ${at}: ${own} of the edges are found in this sentence, and ${mean} in the average example`;
      bar.ariaPressed = String(at === state.layer);
    });
    this.result = `The predicted tree has ${found(layer.guess, heads)} of the ${heads.length - 1} edges of the ${this.truth}.`;
    this.badge.textContent = `${percent(share(sentence, state.layer))} of edges found`;
    const baseline = found(heads.map((_, word) => word - 1), heads);
    this.score.replaceChildren(element("strong", {}, percent(share(sentence, state.layer))), ` ${this.result} A baseline that joins each word to the next has ${baseline}.`);
    this.hint.textContent = `Each bar is this score in one layer. The line across it is the mean of the ${stored.length} example sentences.`;
  }

  // The first preposition, and the word that its phrase describes: one edge apart in one scheme, and two in the other.
  showLesson() {
    const { sentence: { words, trees: { links } }, layer, state } = this;
    const word = links.relations.indexOf("prep");
    if (word < 0) return (this.lesson.textContent = "No prepositional phrase modifies a word here, so the Prepositions switch changes little.");
    const distance = squared(layer, word, links.heads[word]);
    const fact = `“${words[word]}” and “${words[links.heads[word]]}” lie at a squared distance of ${distance.toFixed(2)}.`;
    this.lesson.textContent = state.scheme === "links"
      ? `${fact} The probe was trained to make that 1, because its training trees join these two by an edge. Choose “Under the noun” to see the paper's style of tree.`
      : `${fact} No point has moved, but in this style of tree they are two edges apart, ${distance < CLOSE ? "so they look too close. The cause is the change of tree style, not BERT."
        : `so a squared distance under ${CLOSE} would look too close. This one is larger. Try another layer or sentence.`}`;
  }

  // The words in a column, so that a long sentence fits a phone.
  showArcs() {
    const { sentence: { words }, layer, tree: { heads } } = this;
    const [MIDDLE, INSET, ROW] = [170, 76, 19];
    const y = (word) => 34 + ROW * word;
    const arc = ([from, to], side, look, arrow) => {
      const [x, reach] = [MIDDLE + side * INSET, side * (8 + 104 * (Math.abs(from - to) / (words.length - 1)) ** 0.7)];
      const tip = arrow ? `M${x + 6 * side},${y(from) - 4} L${x},${y(from)} L${x + 6 * side},${y(from) + 4}` : "";
      return shape("path", { d: `M${x},${y(from)} C${x + reach},${y(from)} ${x + reach},${y(to)} ${x},${y(to)} ${tip}`, ...stroke({ ...look, width: 1.6 }) });
    };
    const note = (x, at, text = "") => shape("text", { class: "quiet", x, y: at + 4 }, text);
    this.rows = words.map((text, word) => {
      const row = shape("g", {}, shape("rect", { x: MIDDLE - INSET + 2, y: y(word) - ROW / 2, width: 2 * INSET - 4, height: ROW, rx: 4 }),
        shape("text", { x: MIDDLE, y: y(word) + 4, ...(text.length > 13 && { textLength: 88, lengthAdjust: "spacingAndGlyphs" }) }, text),
        note(MIDDLE - 63, y(word)), note(MIDDLE + 59, y(word)));
      return Object.assign(row, { onpointerenter: () => this.point(word), onclick: () => this.set({ word }) });
    });
    this.headings = [note(MIDDLE - 58, 12), note(MIDDLE + 36, 12)];
    const title = (x, text) => shape("text", { x, y: 16, "font-weight": 600 }, text);
    this.arcs.setAttribute("viewBox", `0 0 ${2 * MIDDLE} ${y(words.length)}`);
    this.arcs.replaceChildren(title(50, this.truth), title(2 * MIDDLE - 40, "predicted"), ...this.headings, ...this.rows,
      ...edgesOf(heads).map((edge) => arc(edge, -1, joined(layer.guess, edge) ? LINES.right : LINES.missed, true)),
      ...edgesOf(layer.guess).map((edge) => arc(edge, 1, joined(heads, edge) ? LINES.right : LINES.wrong, false)));
  }

  showWord() {
    const { sentence: { words, typed }, layer, tree: { heads, relations, meanings } } = this;
    const word = this.pointed ?? this.state.word;
    const write = (nodes, texts) => nodes.forEach((node, at) => (node.textContent = word === null ? "" : texts()[at]));
    write(this.headings, () => ["edges", "squared distance"]);
    this.rows.forEach(({ children: [box, , ...notes] }, other) => {
      box.style.fill = other === word ? "var(--hit)" : "transparent";
      write(notes, () => (other === word ? ["", ""] : [steps(heads, word, other), squared(layer, word, other).toFixed(1)]));
    });
    if (word === null) {
      const caution = typed ? "A typed sentence has no true tree, so it is compared with our parser's tree, which may be wrong."
        : "Two words that share an edge should have a squared distance of 1.";
      return (this.reading.textContent = `Point at a word, or tap it, to see its head (the word it depends on) and its distances. ${caution}`);
    }
    const quoted = (other) => `“${words[other]}” (${squared(layer, word, other).toFixed(2)})`;
    const guessed = [...words.keys()].filter((other) => joined(layer.guess, [word, other]));
    this.reading.replaceChildren(element("strong", {}, words[word]),
      heads[word] < 0 ? " is the root, and has no head." : ` has the head ${quoted(heads[word])}. Its relation is ${relations[word]}: ${meanings[word]}.`,
      ` The predicted tree joins it to ${guessed.map(quoted).join(", ")}. Squared distances are in brackets.`);
  }

  caption() {
    const { sentence, state: { layer, scheme }, data } = this;
    const attached = SCHEMES.find(([name]) => name === scheme)[1].toLowerCase();
    return {
      name: fileName("tree", ...sentence.words.slice(0, 3), "layer", layer, scheme),
      title: sentence.text,
      legend: { title: this.result, entries: Object.values(LINES) },
      settings: [
        `Model: ${data.model}. Layer: ${layer}. Prepositions: ${attached}. The map shows the first two principal components of a structural probe's points.`,
        !sentence.typed && `Sentence and tree from ${data.credit}.`,
      ],
    };
  }
}
