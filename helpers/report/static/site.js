// On a phone a formula may also wrap at a wide space, which separates two equations.
const macros = { "\\qquad": "\\hskip2em\\relax\\allowbreak" };
for (const formula of document.querySelectorAll(".tex")) {
  try {
    formula.innerHTML = katex.renderToString(formula.textContent, { displayMode: formula.tagName === "DIV", strict: false, macros });
  } catch (error) {
    console.error(error.message); // its TeX stays on the page
  }
}

// The theme leaves a phone's drawer open when a link in it leads to the same page.
addEventListener("click", ({ target }) => target.closest("dialog a[href]")?.closest("dialog").close());

// The atlas and the tree explorer say how tall they are, so that their frames need no scrolling of their own.
addEventListener("message", ({ source, data }) => {
  for (const frame of document.querySelectorAll("iframe")) if (frame.contentWindow === source) frame.style.height = `${data.height}px`;
});
