// Draws each <div class="explorer"> from the numbers that the executed chapter left in it.
// Titles are set as text nodes, never as markup.
globalThis.explorers = (() => {
  const SVG = ["svg", "line", "circle", "polygon", "text"];

  function make(tag, attributes = {}, ...children) {
    const element = SVG.includes(tag)
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    set(element, attributes).append(...children);
    return element;
  }

  function set(element, attributes) {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  }

  const options = (names) => names.map((name, value) => make("option", { value }, name));
  const labelled = (name, control) => make("label", {}, make("span", {}, name), control);
  const dot = (a, b) => a.reduce((sum, value, n) => sum + value * b[n], 0);
  const total = (values) => values.reduce((sum, value) => sum + value, 0);
  const percent = (share) => (share > 0 && share < 5e-4 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
  const shortened = (text) => ([...text].length > 70 ? `${[...text].slice(0, 69).join("")}…` : text);

  function injection(root, { readers, styles, strengths, titles, truth, lists }) {
    const names = readers.map((_, n) => `Reader ${n + 1}`);
    const reader = make("select", { name: "reader" }, ...options(names));
    const style = make("select", { name: "style" }, ...options(styles));
    const papers = strengths.indexOf(1);
    // It opens on a wish that changes the list, if there is one.
    const changes = (wish) => wish[papers].filter((item) => !wish[0].includes(item)).length >= 3;
    const who = Math.max(0, lists.findIndex((wishes) => wishes.some(changes)));
    reader.options[who].defaultSelected = true;
    style.options[Math.max(0, lists[who].findIndex(changes))].defaultSelected = true;
    const range = { name: "strength", type: "range", max: strengths.length - 1, value: papers };
    const [strength, value] = [make("input", range), make("output")];
    const ends = [`${strengths[0]}: her plain list`, `${strengths.at(-1)}: twice the paper's`];
    const scale = make("span", { class: "scale" }, ...ends.map((end) => make("span", {}, end)));
    const [history, summary] = [make("p"), make("p", { "aria-live": "polite" })];
    const list = make("ol");
    const dial = make("label", {}, make("span", {}, "Strength: ", value), strength, scale);
    const choices = [labelled("Who", reader), labelled("Asks for", style)];
    const panel = make("div", { class: "controls" }, ...choices, dial);
    // After Back, a browser would restore the controls and tell no one.
    for (const control of [reader, style, strength]) control.autocomplete = "off";
    for (const control of [reader, style]) control.onkeydown = (event) => event.stopPropagation();
    root.append(panel, history, list, summary);

    root.oninput = () => {
      const byStrength = lists[reader.value][style.value];
      const [plain, items] = [byStrength[0], byStrength[strength.value]];
      const fits = (item) => truth[item].includes(Number(style.value));
      value.textContent = strengths[strength.value];
      strength.ariaValueText = value.textContent;
      history.textContent = `Her items include: ${readers[reader.value].join("; ")}.`;
      list.replaceChildren(
        ...items.map((item) => {
          const tags = make("small", {}, truth[item].map((n) => styles[n]).join(", "));
          const title = make(fits(item) ? "strong" : "span", { class: "title" }, titles[item]);
          return make("li", {}, title, " ", tags);
        }),
      );
      summary.textContent =
        `At a strength of ${strengths[strength.value]}, ${items.filter(fits).length} of ` +
        `${items.length} truly have the style (in bold), and ` +
        `${items.filter((item) => plain.includes(item)).length} remain from her plain list.`;
    };
    root.oninput();
  }

  // The next item's chances under a mixture of DPPs: squared heights, times the likely types' tastes.
  function nextItem({ traits, taste, prior }, cart) {
    let rest = traits;
    for (const item of cart) {
      const [axis, size] = [rest[item], dot(rest[item], rest[item])];
      if (size < 1e-12) continue;
      rest = rest.map((vector) => {
        const along = dot(vector, axis) / size;
        return vector.map((value, n) => value - along * axis[n]);
      });
    }
    const logits = prior.map((start, kind) => start + total(cart.map((item) => taste[item][kind])));
    const kinds = logits.map((logit) => Math.exp(logit - Math.max(...logits)));
    const weights = rest.map((vector, item) =>
      cart.includes(item)
        ? 0
        : Math.max(dot(vector, vector) * dot(kinds, taste[item].map(Math.exp)), 1e-12),
    );
    return weights.map((weight) => weight / total(weights));
  }

  function basket(root, { titles, counts, models }) {
    let cart = [];
    const rank = Math.min(...Object.values(models).map((model) => model.traits[0].length));
    const sorted = options(titles.map(shortened)).sort((a, b) => a.text.localeCompare(b.text));
    const prompt = make("option", { value: "" }, "Choose…");
    const picker = make("select", { name: "product" }, prompt, ...sorted);
    const add = button("Add", "add", () => picker.value && put(Number(picker.value)));
    const clear = button("Clear", "clear", () => draw([]));
    const [status, held] = [make("p", { role: "status" }), make("p")];
    const columns = make("div", { class: "columns", "aria-live": "polite" });
    const about = `Chances are among the ${titles.length} best-sellers. Click an offer to add it.`;
    const panel = make("div", { class: "controls" }, labelled("A product", picker), add, clear);
    root.append(panel, status, held, columns, make("small", {}, about));

    function button(text, kind, act, attributes = {}) {
      const element = make("button", { type: "button", class: kind, ...attributes }, text);
      // The second half of a double click would land on whatever took this button's place.
      element.onclick = (event) => event.detail > 1 || act();
      return element;
    }

    function put(item) {
      if (cart.length < rank) draw([...new Set([...cart, item])]);
    }

    // A DPP has no opinion on an empty or a full cart, so the library gives the best-sellers.
    function offers(model) {
      const scores = cart.length && cart.length < rank ? nextItem(model, cart) : counts;
      const best = [...scores.keys()].filter((item) => !cart.includes(item));
      best.sort((a, b) => scores[b] - scores[a]);
      return best.slice(0, 5).map((item) => {
        const score = scores === counts ? counts[item].toLocaleString("en") : percent(scores[item]);
        const offer = button(shortened(titles[item]), "title", () => put(item), { title: titles[item] });
        offer.disabled = cart.length >= rank;
        return make("li", {}, make("small", {}, score), offer);
      });
    }

    function summary() {
      const fallback = "The lists show the best-sellers, and how many baskets held each.";
      if (!cart.length) return `The basket is empty. ${fallback}`;
      const count = `${cart.length} of at most ${rank} items`;
      if (cart.length < rank) return `${count}. Click one to remove it.`;
      return `${count}: that is the rank, so no larger basket is possible. ${fallback}`;
    }

    function draw(newCart) {
      const area = [held, columns].find((part) => part.contains(document.activeElement));
      const buttons = () => [...area.querySelectorAll("button:enabled")];
      const place = area && buttons().indexOf(document.activeElement);
      cart = newCart;
      const chip = (item) => {
        const remove = () => draw(cart.filter((other) => other !== item));
        return button(`${shortened(titles[item])} ✕`, "chip", remove, { title: titles[item] });
      };
      const column = ([name, model]) =>
        make("div", {}, make("strong", {}, name), make("ol", { class: "offers" }, ...offers(model)));
      status.textContent = summary();
      held.replaceChildren(...cart.map(chip));
      columns.replaceChildren(...Object.entries(models).map(column));
      if (area) (buttons()[place] ?? buttons().at(-1) ?? clear).focus({ preventScroll: true });
    }

    picker.onkeydown = (event) => {
      if (event.key.startsWith("Arrow")) event.stopPropagation(); // the theme would turn the page
      if (event.key !== "Enter") return;
      event.preventDefault();
      add.click();
    };
    draw(cart);
  }

  function vectors(root, { names, vectors: tips }) {
    const REACH = 2.4;
    const picture = make("svg", { viewBox: "-2.7 -3.7 6.4 6.4", role: "group" });
    const area = make("polygon", { class: "area" });
    picture.append(make("line", { x1: -4, x2: 4 }), make("line", { y1: -4, y2: 4 }), area);
    const table = make("table", { "aria-live": "polite" });
    root.append(make("div", { class: "columns" }, picture, table));

    const arrows = names.map((name, n) => {
      const hint = `${name}: drag, or use the arrow keys`;
      const tip = make("circle", { r: 0.2, tabindex: 0, role: "application", "aria-label": hint });
      const [shaft, label] = [make("line", { class: "shaft" }), make("text", {}, name)];
      const move = (...place) => {
        tips[n] = place.map((value) => Math.round(10 * Math.max(-REACH, Math.min(REACH, value))) / 10);
        draw();
      };
      // A browser ignores touch-action inside a picture, and would scroll the page.
      tip.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
      tip.onpointerdown = (event) => tip.setPointerCapture(event.pointerId);
      tip.onpointermove = (event) => {
        if (!event.buttons) return;
        const screen = new DOMPoint(event.clientX, event.clientY);
        const { x, y } = screen.matrixTransform(picture.getScreenCTM().inverse());
        move(x, -y);
      };
      tip.onkeydown = (event) => {
        const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
        if (!steps[event.key]) return;
        event.preventDefault();
        event.stopPropagation(); // the theme would turn the page
        move(...tips[n].map((value, axis) => value + steps[event.key][axis] / 10));
      };
      picture.append(shaft, label, tip);
      return { tip, shaft, label };
    });

    function draw() {
      const [a, b] = tips;
      const corners = [[0, 0], a, [a[0] + b[0], a[1] + b[1]], b];
      set(area, { points: corners.map(([x, y]) => `${x},${-y}`).join(" ") });
      tips.forEach(([x, y], n) => {
        set(arrows[n].tip, { cx: x, cy: -y });
        set(arrows[n].shaft, { x2: x, y2: -y });
        const place = `translate(${Math.max(-1.8, x)} ${-y + (n ? -0.3 : 0.52)})`;
        set(arrows[n].label, { transform: `${place} scale(0.02)` });
      });
      const size = Math.abs(Math.round(100 * (a[0] * b[1] - a[1] * b[0]))) / 100;
      const volumes = [1, dot(a, a), dot(b, b), size ** 2];
      const [neither, first, second, both] = volumes.map((volume) => volume / total(volumes));
      const lift = both / ((first + both) * (second + both));
      const rows = [
        ["area", size.toFixed(2)],
        ["neither", percent(neither)],
        [`only ${names[0]}`, percent(first)],
        [`only ${names[1]}`, percent(second)],
        ["both", percent(both)],
        ["lift", Number.isNaN(lift) ? "none: an item never sells" : lift.toFixed(2)],
      ];
      const cells = ([name, value]) => [make("th", {}, name), make("td", {}, value)];
      table.replaceChildren(...rows.map((row) => make("tr", {}, ...cells(row))));
    }
    draw();
  }

  const kinds = { injection, basket, vectors };

  document.addEventListener("DOMContentLoaded", () => {
    for (const root of document.querySelectorAll(".explorer[data-kind]")) {
      root.replaceChildren();
      kinds[root.dataset.kind](root, JSON.parse(root.dataset.numbers));
    }
  });

  // In JupyterLab a cell's output brings this file with it. The keys are the explorer's, not the editor's.
  function embed(output, css, kind, numbers) {
    const root = make("div", { class: "explorer", "data-lm-suppress-shortcuts": "true" });
    output.append(make("style", {}, css), root);
    kinds[kind](root, numbers);
  }

  return { embed };
})();
