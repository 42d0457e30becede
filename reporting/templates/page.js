// Draws the charts, searches the stations, and shows the hours of the one that the address names.
// Users' text enters the page only as text nodes. Times are the system's clock as text, whatever the browser's zone.
"use strict";

const BLUE = "#1f6fb2", PALE_BLUE = "#c5dcf0", ORANGE = "#d9730d", INK = "#39434f";
const WHOLE_STEPS = 15 * 24; // More hours blur together, and are shown a week at a time.
const DAY_MS = 24 * 3600 * 1000;
const LIKELY = 0.5;
const BELOW = ["bikes", "p_empty", "p_full", "flag"]; // On a phone, these columns go under the others.
const AXIS = { automargin: true, fixedrange: true, zeroline: false, gridcolor: "#eef0f3", hoverformat: ",.4~r" };
const LOOK = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#5d6875" },
    margin: { l: 8, r: 12, t: 8, b: 8, pad: 3 },
    xaxis: { ...AXIS, showgrid: false, showline: true, linecolor: "#b4bcc6", tickangle: 0 },
    yaxis: AXIS,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { bgcolor: "#fff", bordercolor: "#b4bcc6", font: { color: INK }, namelength: -1 },
    modebar: { orientation: "v", bgcolor: "#fff", color: "#5d6875" },
    dragmode: false, // A finger on a chart scrolls the page.
    showlegend: true,
  },
};

const find = (selector) => document.querySelector(selector);

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// The charts. Starting Plotly takes longer than all the rest, so the text and the tables do not wait for it.

const waiting = new Map(); // For each plot, the function that draws it.
let isDrawing = true; // The first round starts once the page has loaded.

function startPlotly() {
  if (!window.Plotly) document.body.append(make("script", "", find("#plotly").textContent));
}

function draw(plot, data, layout) {
  const isMap = layout.meta === "map";
  const tools = { displayModeBar: isMap, modeBarButtons: [["zoomIn2d", "zoomOut2d", "pan2d", "autoScale2d"]] };
  const config = { ...tools, displaylogo: false, responsive: true, showTips: false };
  Plotly.newPlot(plot, data, { ...layout, template: LOOK }, config);
}

function drawFigure(plot) {
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  draw(plot, data, layout.meta === "map" ? { ...layout, annotations: pointAtStation(data) } : layout);
  if (layout.meta === "map") plot.on("plotly_click", ({ points }) => goTo(points[0].customdata));
}

function drawSoon(plot, job) {
  waiting.set(plot, job);
  if (!isDrawing) drawWaiting();
}

// The open station's charts come first, and then those nearest to the middle of the screen.
function measureUrgency(plot) {
  const { top, bottom } = plot.getBoundingClientRect();
  return shown.station && plot.closest("#hours") ? 0 : Math.abs(top + bottom - innerHeight) + 1;
}

function drawNext() {
  const [plot] = [...waiting.keys()].sort((one, other) => measureUrgency(one) - measureUrgency(other));
  const job = waiting.get(plot);
  waiting.delete(plot);
  job?.(plot);
}

async function drawWaiting() {
  const letPaint = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  isDrawing = true;
  try {
    while (waiting.size) {
      // Between two steps the page answers the reader, and shows the numbers of a station that is being opened.
      do await letPaint();
      while (shown.isUnpacking);
      await letPaint();
      if (window.Plotly) drawNext();
      else startPlotly();
    }
  } finally {
    isDrawing = false;
  }
}

function drawAll() {
  startPlotly();
  while (waiting.size) drawNext();
}

// The search.

const LETTERS = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe" }; // These have no accent to take off.

function fold(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f'’]/g, "");
  return bare.replace(/[øłđıßæœ]/g, (letter) => LETTERS[letter]).replace(/[\s.,/&()–-]+/g, " ").trim();
}

function startSearch() {
  const input = find("#search");
  const entries = [...document.querySelectorAll(".finder tbody tr")].map((row) => {
    const link = row.querySelector("a"), id = readStation(link.hash);
    return { row, id, name: fold(link.textContent), key: fold(id) };
  });
  let matches = [];
  input.addEventListener("input", () => {
    const query = fold(input.value), words = query.split(" ");
    const isExact = ({ name, key }) => name === query || key === query;
    const fitting = entries.filter(({ name, key }) => words.every((word) => name.includes(word) || key.includes(word)));
    matches = [...fitting.filter(isExact), ...fitting.filter((entry) => !isExact(entry))];
    find(".finder .scroll").classList.remove("whole");
    find(".finder tbody").replaceChildren(...matches.map(({ row }) => row));
    find("#found").textContent = query && `${matches.length || "None"} of ${entries.length} stations`;
    // Once it is clear which station is meant, it opens, and the page stays where the reader is typing.
    if (query && matches.length && (matches.length === 1 || isExact(matches[0]))) goTo(matches[0].id, false);
  });
  input.addEventListener("keydown", ({ key }) => key === "Enter" && matches.length && goTo(matches[0].id));
  for (const { row, id } of entries) row.addEventListener("click", ({ target }) => target.closest("a") || goTo(id));
}

// A station's hours.

const hours = find("#hours") && JSON.parse(find("#hours-data").textContent);
const systemTitle = hours && find("#hours h3").textContent;
let shown = {};

function readStation(hash) {
  const text = hash.slice("#station=".length);
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // Typed by hand, with a bare percent sign.
  }
}

function goTo(id, scroll = true) {
  history[scroll ? "pushState" : "replaceState"](null, "", `#station=${encodeURIComponent(id)}`);
  if (hours) openStation(id, scroll);
}

// Undoes `_pack` in hours.py, and gives an array for each column.
async function unpack(pack) {
  const deflated = Uint8Array.from(atob(pack), (character) => character.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer()), size = planes.length / 8;
  const floats = new Float64Array(planes.map((_, at) => planes[(at % 8) * size + (at >> 3)]).buffer);
  const values = Array.from(floats, (value) => (Number.isNaN(value) ? null : value / 10 ** hours.decimals));
  const steps = hours.times.length;
  return Object.fromEntries(hours.columns.map((name, at) => [name, values.slice(at * steps, (at + 1) * steps)]));
}

async function openStation(id, scroll) {
  const station = hours.stations.find((each) => each.id === id), mine = (shown = { station, isUnpacking: true });
  mine.values = await unpack(station?.pack ?? hours.system).finally(() => (mine.isUnpacking = false));
  if (shown !== mine) return;
  const aside = station && station.name !== id ? [" ", make("small", "", id)] : [];
  find("#hours h3").replaceChildren(station?.name ?? systemTitle, ...aside);
  find("#about").textContent = station ? (station.summary ?? "") : id && `This page has no station with the id “${id}”.`;
  find("#together").hidden = !station;
  if (find(".map")?.data) drawSoon(find(".map"), (map) => Plotly.relayout(map, { annotations: pointAtStation(map.data) }));
  showPeriod();
  if (scroll) find("#hours").scrollIntoView();
}

function pointAtStation(traces) {
  const style = { ax: 0, ay: -40, arrowwidth: 1.5, bgcolor: "#fff", bordercolor: INK, font: { color: INK } };
  return traces.flatMap(({ customdata, x, y, hovertext }) => {
    const at = customdata.indexOf(shown.station?.id);
    return at < 0 ? [] : [{ x: x[at], y: y[at], text: hovertext[at], ...style }];
  });
}

const readDay = (time) => Date.parse(time.slice(0, 10));

function sayDay(time) {
  const [weekday, day, month] = new Date(readDay(time)).toUTCString().split(/,? /);
  return `${weekday} ${Number(day)} ${month}`;
}

// The periods to choose from: the whole forecast or its weeks, and then each day.
function listPeriods() {
  const { times, step, start } = hours, weekOf = (time) => Math.floor((readDay(time) - readDay(times[start])) / DAY_MS / 7);
  const keys = [step === "hour" && times.length > WHOLE_STEPS ? weekOf : () => 0, ...(step === "hour" ? [readDay] : [])];
  const periods = keys.flatMap((key) => {
    const firsts = [...times.keys()].filter((at) => !at || key(times[at]) !== key(times[at - 1]));
    return firsts.map((from, at) => [from, firsts[at + 1] ?? times.length]);
  });
  const options = periods.map(([from, to]) => {
    const days = new Set([sayDay(times[from]), sayDay(times[to - 1])]);
    return new Option(`${[...days].join(" to ")} ${times[to - 1].slice(0, 4)}`, [from, to]);
  });
  find("#period").append(...options);
  find("#period").selectedIndex = periods.findIndex(([, to]) => to > start);
  find("#period").parentElement.hidden = periods.length < 2;
}

function showPeriod() {
  const [from, to] = find("#period").value.split(",").map(Number), times = hours.times.slice(from, to);
  const columns = Object.entries(shown.values).map(([name, values]) => [name, values.slice(from, to)]);
  const known = Object.fromEntries(columns.filter(([, values]) => values.some((value) => value !== null)));
  find("#stock").parentElement.hidden = !known.bikes;
  fillNumbers(times, known);
  for (const [plot, job] of [[find("#rides"), drawRides], [find("#stock"), drawStock]]) {
    waiting.delete(plot);
    if (plot.parentElement.hidden) continue;
    if (plot.data) job(plot, times, known); // At once, so that no station's name stands over another's chart.
    else drawSoon(plot, () => job(plot, times, known));
  }
}

function drawLine(x, y, name, color, more = {}) {
  return { x, y, name, mode: x.length > 31 ? "lines" : "lines+markers", line: { color, width: 2 }, ...more };
}

function drawRides(plot, times, { count, p10, p90, arrivals, actual }) {
  const edge = { mode: "lines", line: { color: PALE_BLUE, width: 1 }, hoverinfo: "skip" };
  const interval = p10 && {
    customdata: p10.map((low, at) => sayRange(low, p90[at])),
    hovertemplate: "%{y} (%{customdata})",
  };
  const traces = [
    p10 && drawLine(times, p10, "", PALE_BLUE, { ...edge, showlegend: false }),
    p10 && drawLine(times, p90, "80% interval", PALE_BLUE, { ...edge, fill: "tonexty", fillcolor: PALE_BLUE }),
    arrivals && drawLine(times, arrivals, "Arrivals", ORANGE, { line: { color: ORANGE, width: 1.5 } }),
    actual && drawLine(times, actual, "Counted", INK, { line: { color: INK, width: 1 } }),
    count && drawLine(times, count, arrivals ? "Departures" : "Forecast", BLUE, interval),
  ];
  const yaxis = { rangemode: "tozero", hoverformat: `.${hours.decimals}f` };
  draw(plot, traces.filter(Boolean), { xaxis: { ...hours.axis }, yaxis, hovermode: "x unified" });
}

function drawStock(plot, times, { bikes, p_empty, p_full }) {
  const x = times.slice(0, bikes.findLastIndex((value) => value !== null) + 1);
  const chance = (y, name, color) => ({ type: "bar", x, y, name, marker: { color }, yaxis: "y2" });
  const capacity = shown.station?.capacity, dashed = { mode: "lines", line: { color: INK, width: 1, dash: "dot" } };
  const traces = [
    drawLine(x, bikes, "Bikes", INK, { cliponaxis: false }),
    capacity && drawLine(x, x.map(() => capacity), "Docks", INK, dashed),
    chance(p_empty, "Empty", BLUE),
    chance(p_full, "Full", ORANGE),
  ];
  draw(plot, traces.filter(Boolean), {
    xaxis: { ...hours.axis, anchor: "y2", nticks: 6 },
    yaxis: { domain: [0.45, 1], rangemode: "tozero" },
    yaxis2: { domain: [0, 0.33], range: [0, 1], dtick: 0.5, tickformat: ".0%", hoverformat: ".0%" },
    hovermode: "x unified",
    hoversubplots: "axis",
    barmode: "stack",
  });
}

const sayRange = (low, high) => (low === null ? "" : `${low} to ${high}`);

function fillNumbers(times, known) {
  const cell = (text, className = "") => make("td", `number ${className}`, text);
  const rides = (lows, highs) => (value, at) => {
    const range = lows ? [" ", make("small", "range", sayRange(lows[at], highs[at]))] : [];
    return make("td", "number", value.toFixed(hours.decimals), ...range);
  };
  const chance = (value) => cell(`${Math.round(100 * value)}%`, value >= LIKELY ? "likely" : "");
  const columns = [
    ["count", known.arrivals ? "Departures" : "Rides", rides(known.p10, known.p90), known.p10 && "80% interval"],
    ["actual", "Counted", (value) => cell(value)],
    ["arrivals", "Arrivals", rides()],
    ["bikes", "Bikes", (value) => cell(value)],
    ["p_empty", "Empty", chance, "chance"],
    ["p_full", "Full", chance, "chance"],
    ["net", "Net flow", rides(known.net_p10, known.net_p90), known.net_p10 && "80% interval"],
    ["flag", "Flag", (code) => cell(hours.flags[code])],
  ].filter(([name]) => known[name] && (name !== "flag" || known.flag.some((code) => hours.flags[code])));
  const markBelow = (cells) => columns.forEach(([name, label], at) => {
    if (!BELOW.includes(name)) return;
    cells[at].classList.add("below");
    cells[at].dataset.label = label;
  });
  const rows = times.map((time, at) => {
    const clock = time.slice(11) + (time === times[at - 1] ? " again" : ""); // When the clocks go back.
    const when = hours.step === "day" ? [sayDay(time)] : [make("small", "", sayDay(time)), " ", clock];
    const cells = columns.map(([name, , show]) => (known[name][at] === null ? cell("") : show(known[name][at], at)));
    markBelow(cells);
    const row = make("tr", "", make("td", "", ...when), ...cells);
    row.dataset.time = time;
    return row;
  });
  const heads = columns.map(([, name, , more]) => make("th", "number", name, more ? make("small", more === "chance" ? "" : "range", more) : ""));
  markBelow(heads);
  find("#numbers").style.setProperty("--across", Math.max(1, columns.filter(([name]) => !BELOW.includes(name)).length));
  const first = make("th", "", !known.count ? "There is no forecast for this period." : hours.step === "day" ? "Day" : "Hour");
  find("#numbers thead").replaceChildren(make("tr", "", first, ...heads));
  find("#numbers tbody").replaceChildren(...(known.count ? rows : []));
}

function followAddress() {
  if (location.hash.startsWith("#station=")) openStation(readStation(location.hash), true);
  else if (!shown.values) openStation("", false);
}

for (const warning of document.querySelectorAll("[data-expires]")) warning.hidden = Date.now() < Date.parse(warning.dataset.expires);
find("#print")?.addEventListener("click", () => print());
if (find("#search")) startSearch();
if (hours) {
  listPeriods();
  find("#period").addEventListener("change", showPeriod);
  addEventListener("hashchange", followAddress);
  // A link to the station that is open changes no address.
  addEventListener("click", ({ target }) => target.closest?.("a")?.hash === location.hash && followAddress());
  followAddress();
}
for (const list of document.querySelectorAll(".scroll")) {
  list.addEventListener("scroll", () => list.scrollTop > list.scrollHeight / 2 && list.classList.add("whole"));
}
for (const script of document.querySelectorAll("script.figure")) drawSoon(script.previousElementSibling, drawFigure);
addEventListener("load", drawWaiting);
addEventListener("beforeprint", drawAll);
