// Draws the flame graph, and unfolds long tables. A name is only ever set as text.
"use strict";

for (const button of document.querySelectorAll("button.more")) {
  button.addEventListener("click", () => {
    for (const each of button.parentElement.querySelectorAll("[hidden]")) each.hidden = false;
    button.remove();
  });
}

const states = ["computing", "communication", "synchronisation", "allocating"];
const rowHeight = 22;
const narrowest = 0.001;  // of the graph's width
const narrowestWithName = 24;  // pixels

// Each flame is [outer, function, ticks in each state], and comes after its outer one. The first is the root.
function readCalls(data) {
  const calls = data.flames.map(([, index, ...own], at) => {
    const [name, place, anchor] = at === 0 ? ["all", "", ""] : data.functions[index];
    return {name, place, anchor, byState: own, own: own.reduce((a, b) => a + b), inner: []};
  });
  for (let at = calls.length - 1; at >= 0; --at) {
    const call = calls[at];
    call.ticks = call.byState.reduce((a, b) => a + b);
    call.inner.sort((a, b) => b.ticks - a.ticks);
    if (at === 0 || call.ticks === 0) continue;
    call.outer = calls[data.flames[at][0]];
    call.outer.inner.push(call);
    call.byState.forEach((ticks, state) => call.outer.byState[state] += ticks);
  }
  return calls;
}

// The state with the most time fills a box, and a strip along its foot shows the shares of all.
function paint(call) {
  let end = 0;
  const stops = call.byState.map((ticks, state) => `var(--${states[state]}) 0 ${end += 100 * ticks / call.ticks}%`);
  const main = states[call.byState.indexOf(Math.max(...call.byState))];
  return `linear-gradient(to right, ${stops.join(", ")}) bottom / 100% 5px no-repeat var(--${main})`;
}

function showFlames(section) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const calls = readCalls(data);
  const [graph, detail, search, matched] = [".flames", ".detail", "input", "output"].map(s => section.querySelector(s));
  const percent = (ticks, whole = calls[0].ticks) => `${(100 * ticks / whole).toFixed(1)}%`;
  const matches = call => search.value !== "" && call.name.toLowerCase().includes(search.value.toLowerCase());
  let zoomed = calls[0];
  let graphWidth = 0;

  function describe(call) {
    const parts = call.byState.flatMap((ticks, state) => ticks ? [`${percent(ticks, call.ticks)} ${states[state]}`] : []);
    detail.textContent = `${call.name}: ${(call.ticks * data.tick_ns / 1e9).toPrecision(3)} s, ` +
        `${percent(call.ticks)} inclusive, ${percent(call.own)} exclusive. Of that, ${parts.join(", ")}. `;
    const place = detail.appendChild(document.createElement(call.anchor ? "a" : "span"));
    place.textContent = call.place;
    if (call.anchor) place.href = `#${call.anchor}`;
  }

  function addBox(call, depth, left, width) {
    const box = graph.appendChild(document.createElement("button"));
    box.textContent = width * graphWidth >= narrowestWithName ? call.name : "";
    box.title = `${call.name} (${percent(call.ticks)})`;
    box.classList.toggle("match", matches(call));
    Object.assign(box.style, {top: `${depth * rowHeight}px`, left: `${100 * left}%`, width: `${100 * width}%`,
                              background: paint(call)});
    box.addEventListener("mouseenter", () => describe(call));
    box.addEventListener("focus", () => describe(call));
    box.addEventListener("click", () => {
      zoomed = call;
      draw().focus({preventScroll: true});
    });
    return box;
  }

  // Returns the box of the call that fills the width.
  function draw() {
    graphWidth = graph.clientWidth;
    graph.replaceChildren();
    const outside = [];
    for (let call = zoomed.outer; call; call = call.outer) outside.push(call);
    outside.reverse().forEach((call, depth) => addBox(call, depth, 0, 1).classList.add("outside"));
    let rows = 0;
    for (const pending = [[zoomed, outside.length, 0]]; pending.length > 0;) {
      let [call, depth, left] = pending.pop();
      addBox(call, depth, left, call.ticks / zoomed.ticks);
      rows = Math.max(rows, depth + 1);
      for (const inner of call.inner) {
        if (inner.ticks / zoomed.ticks >= narrowest) pending.push([inner, depth + 1, left]);
        left += inner.ticks / zoomed.ticks;
      }
    }
    graph.style.height = `${rows * rowHeight}px`;
    describe(zoomed);
    return graph.children[outside.length];
  }

  search.addEventListener("input", () => {
    let ticks = 0;
    for (const call of calls) {
      call.isInMatch = matches(call) || Boolean(call.outer?.isInMatch);
      if (call.isInMatch) ticks += call.own;
    }
    matched.textContent = search.value === "" ? "" : `${percent(ticks)} match`;
    draw();
  });
  draw();
}

const flameSection = document.getElementById("flame");
if (flameSection) showFlames(flameSection);
