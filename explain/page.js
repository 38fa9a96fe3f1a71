"use strict";
// Names come from the user, so they reach the page only as text nodes.

const page = JSON.parse(document.getElementById("data").textContent);

const count = (n) => n.toLocaleString("en");
const millis = (ns) => (ns / 1e6).toFixed(2) + " ms";
const kilobytes = (bytes) => count(Math.ceil(bytes / 1024)) + " KB";

/** Appends a row of texts to a table, and returns it. */
function addRow(table, ...texts) {
  const row = document.getElementById(table).insertRow();
  for (const text of texts) row.insertCell().textContent = text;
  return row;
}

function fillTables() {
  for (const line of page.Lines ?? []) {
    addRow("lines", line.Site, count(line.Nodes), millis(line.Host), millis(line.Device),
      kilobytes(line.Kept), kilobytes(line.Scratch), line.Ops.join(", "));
  }
  for (const op of page.Ops ?? []) {
    const row = addRow("ops", op.Name, count(op.Batches), count(op.LowerBound), op.MeanWidth.toFixed(1),
      count(op.MaxWidth), kilobytes(op.Copied), millis(op.Forward), millis(op.Backward));
    const swatch = document.createElement("span");
    swatch.className = "swatch";
    swatch.style.background = op.Colour;
    row.cells[0].prepend(swatch);
  }
  for (const pass of page.Passes) {
    addRow("passes", pass.Name || "no pass", count(pass.Forward), count(pass.Backward), kilobytes(pass.Copied));
  }
  for (const split of page.Splits ?? []) {
    addRow("splits", split.Title, count(split.Batches), split.MeanWidth.toFixed(1), millis(split.Time), split.Reasons.join("\n"));
  }
}

/** Timeline draws steps on a canvas. Positions along it run from 0 to 1. */
class Timeline {
  constructor(id, title, steps) {
    const figure = document.getElementById(id);
    this.steps = steps;
    this.length = steps.Label.length;
    this.widest = (steps.Width ?? []).reduce((a, b) => Math.max(a, b), 1);
    this.canvas = figure.querySelector("canvas");
    this.output = figure.querySelector("output");
    figure.querySelector("span").textContent = `${title}: ${count(this.length)} steps, the widest of ${count(this.widest)} rows`;
    figure.querySelector("button").onclick = () => this.show(0, 1);
    figure.querySelector("input")?.addEventListener("change", (e) => this.layOut(e.target.checked));
    this.canvas.addEventListener("wheel", (e) => this.zoom(e), { passive: false });
    this.canvas.onpointermove = (e) => this.point(e);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.layOut(false);
  }

  /** Gives every step the same length, or one that follows its time. */
  layOut(byTime) {
    const starts = new Float64Array(this.length + 1);
    for (let i = 0; i < this.length; i++) starts[i + 1] = starts[i] + (byTime ? this.steps.Time[i] + 1 : 1);
    this.starts = starts.map((start) => start / starts[this.length]);
    this.show(0, 1);
  }

  show(from, span) {
    this.span = Math.min(Math.max(span, 4 / this.length), 1);
    this.from = Math.min(Math.max(from, 0), 1 - this.span);
    this.draw();
  }

  positionOf(event) {
    return this.from + (this.span * event.offsetX) / this.canvas.clientWidth;
  }

  stepAt(position) {
    let [low, high] = [0, this.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.starts[middle] <= position) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  zoom(event) {
    event.preventDefault();
    const at = this.positionOf(event);
    const span = Math.max(this.span * Math.exp(event.deltaY / 300), 4 / this.length);
    this.show(at - ((at - this.from) * span) / this.span, span);
  }

  point(event) {
    if (this.length === 0) return;
    if (event.buttons) this.show(this.from - (this.span * event.movementX) / this.canvas.clientWidth, this.span);
    const i = this.stepAt(this.positionOf(event));
    const label = this.steps.Labels[this.steps.Label[i]];
    const time = this.steps.Time ? `, ${count(Math.round(this.steps.Time[i] / 1000))} µs` : "";
    this.output.textContent =
      `Step ${count(i + 1)}, ${label.Backward ? "backward" : "forward"}, ${count(this.steps.Width[i])} rows${time}: ${label.Text}`;
  }

  /** Draws at most one bar a pixel: the widest of the steps that share it. */
  draw() {
    const { canvas, steps, starts } = this;
    const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
    const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
    const pen = canvas.getContext("2d");
    const pixel = (i) => Math.floor(((starts[i] - this.from) / this.span) * width);
    for (let i = this.stepAt(this.from); i < this.length && pixel(i) < width; ) {
      const left = pixel(i);
      let shown = i;
      for (i++; i < this.length && pixel(i) === left; i++) if (steps.Width[i] > steps.Width[shown]) shown = i;
      const label = steps.Labels[steps.Label[shown]];
      const length = Math.max(pixel(i) - left, 1);
      const bar = (height * Math.log1p(steps.Width[shown])) / Math.log1p(this.widest);
      pen.fillStyle = label.Backward ? "#8882" : "transparent";
      pen.fillRect(left, 0, length, height);
      pen.fillStyle = label.Colour;
      pen.fillRect(left, height - bar, length > 4 ? length - 1 : length, bar);
    }
  }
}

document.getElementById("summary").textContent = page.Summary + ".";
document.getElementById("host").textContent = page.Host + ".";
document.getElementById("memory").textContent = page.Memory + ".";
fillTables();
new Timeline("before", "Before the passes", page.Before);
new Timeline("after", "After the passes", page.After);
