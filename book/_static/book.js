// What the theme leaves undone: phones, printing, and the links in a downloaded notebook.
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const overflows = (element) => element.scrollWidth > element.clientWidth + 2;
  const SMALLEST = 0.55; // of a formula's usual size

  function labelTables() {
    for (const table of all("table.table")) {
      const names = [...table.rows[0].cells].map((cell) => cell.textContent.trim());
      const cells = [...table.querySelectorAll("td")];
      table.classList.toggle("cards", cells.some((cell) => cell.textContent.length > 40));
      for (const cell of cells) {
        if (cell.cellIndex && names[cell.cellIndex]) cell.dataset.label = names[cell.cellIndex];
      }
    }
  }

  // On a phone, formulas that stood side by side get a line each.
  function breakFormulas() {
    if (!matchMedia("(max-width: 600px)").matches) return;
    for (const formula of all("div.math")) {
      const lines = formula.textContent.trim().slice(2, -2).split(/\\qquad(?:\\quad)?/);
      if (lines.length > 1) formula.textContent = `\\[\\displaylines{${lines.join("\\\\[1ex]")}}\\]`;
    }
  }

  function fit() {
    for (const formula of all("div.math:has(mjx-math)")) {
      formula.style.fontSize = "";
      const share = (formula.clientWidth - 8) / formula.querySelector("mjx-math").offsetWidth;
      if (share < 1) formula.style.fontSize = `${Math.max(share, SMALLEST)}em`;
    }
    const boxes = "div.math, .shown-table, .pst-scrollable-table-container, div:has(> table.dataframe)";
    for (const box of all(boxes)) box.classList.toggle("scrolls", overflows(box));
  }

  if (window.MathJax) {
    MathJax.startup = {
      async pageReady() {
        breakFormulas();
        await MathJax.startup.defaultPageReady();
        fit();
        document.querySelector(".verdict:target")?.scrollIntoView(); // formulas have moved it
      },
    };
  }
  addEventListener("DOMContentLoaded", labelTables);
  for (const event of ["load", "resize"]) addEventListener(event, fit);

  addEventListener("beforeprint", () => {
    const { dataset } = document.documentElement;
    const [theme, shut] = [dataset.theme, all("section > details:not([open]), .tag_hide-cell details:not([open])")];
    const show = (open, colours) => {
      dataset.theme = colours;
      for (const part of shut) part.open = open;
    };
    show(true, "light");
    addEventListener("afterprint", () => show(false, theme), { once: true });
  });

  // A downloaded notebook has no book beside it, so its links must lead back to this site. Its text
  // comes as a script, since a site that is opened from a disk may not fetch a file.
  window.saveNotebook = (name, text) => {
    const links = /\]\((?:\.\.\/book\/)?([\w/-]+)\.(?:md|ipynb)(?=[#)])/g;
    const notebook = JSON.parse(text);
    for (const cell of notebook.cells.filter((cell) => cell.cell_type === "markdown")) {
      const address = (page) => new URL(`${page}.html`, location).href.replace(/[()]/g, escape);
      cell.source = [cell.source].flat().join("").replace(links, (_, page) => `](${address(page)}`);
    }
    const href = URL.createObjectURL(new Blob([JSON.stringify(notebook, null, 1)]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
  };

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (link?.matches(".btn-download-source-button[href$='.ipynb']")) {
      event.preventDefault();
      document.head.append(Object.assign(document.createElement("script"), { src: `${link.href}.js` }));
    }
    link?.closest("dialog")?.close(); // the drawer of contents
  }, true);
})();
