// Charts and the threshold control above them, as one component for the dashboard and the report alike.
/* global Chart, Explorer, add, openRows */

const panels = new WeakMap();

function loadPlotly(url) {
  globalThis.errdashPlotly ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: url });
    script.onload = () => resolve(globalThis.Plotly);
    script.onerror = () => {
      delete globalThis.errdashPlotly;
      reject(new Error("The plotting library did not load. Reload the page."));
    };
    document.head.append(script);
  });
  return globalThis.errdashPlotly;
}

class Panel {
  constructor(parent, data) {
    this.node = add(parent, "div", "ed-panel");
    this.explorer = data.explorer && new Explorer(this.node, this, data.explorer);
    this.legend = add(this.node, "div", "ed-shared-legend");
    this.grid = add(this.node, "div", "ed-charts");
    this.charts = [];
  }

  async show(data, send, plotlyUrl) {
    this.send = send;
    this.open = data.opensRows ? (target) => openRows(send, target) : null;
    const hinted = data.charts.findIndex(({ targets }) => targets.length); // one hint is enough
    this.grid.style.setProperty("--ed-columns", data.columns);
    for (const chart of this.charts.splice(data.charts.length)) chart.remove();
    data.charts.forEach((spec, at) => {
      this.charts[at] ??= new Chart(this.grid, this.explorer);
      this.charts[at].show(spec, spec.targets.length ? this.open : null, at === hinted);
    });
    this.showLegend(data.charts);
    this.explorer?.show(data.explorer);
    // Text and controls are up by now; only the plots wait for the library.
    const Plotly = await (plotlyUrl ? loadPlotly(plotlyUrl) : globalThis.Plotly);
    for (const chart of this.charts.filter(({ Plotly }) => !Plotly)) Object.assign(chart, { Plotly }).draw();
  }

  // One legend for the figures that have given up their own.
  showLegend(charts) {
    const figure = charts.find((chart) => chart.figure?.layout.showlegend === false)?.figure;
    this.legend.replaceChildren();
    for (const { name, line } of figure?.data.filter((trace) => trace.showlegend) ?? []) {
      const text = new DOMParser().parseFromString(name, "text/html").body.textContent; // it was escaped for Plotly
      const swatch = add(add(this.legend, "span", "", text), "i");
      const dash = (line.dash ?? "solid") === "solid" ? "solid" : "dashed";
      swatch.style.borderTop = `${Math.ceil(line.width)}px ${dash} ${line.color}`;
    }
  }

  remove() {
    clearTimeout(this.explorer?.commitTimer);
    clearTimeout(this.explorer?.patienceTimer);
    for (const chart of this.charts) chart.remove();
    this.node.remove();
  }
}

// Draws `data` under `parent`, or updates what is there. `send` reports choices; a report has none.
export function render(parent, data, send = null, plotlyUrl = null) {
  if (!panels.has(parent)) panels.set(parent, new Panel(parent, data));
  const panel = panels.get(parent);
  panel.show(data, send, plotlyUrl).catch((error) => add(panel.node, "div", "ed-notice ed-error", error.message));
  return panel;
}

// The entry point that Streamlit calls, again whenever the data or the theme change.
export default function mount({ parentElement, data, setTriggerValue }) {
  const panel = render(parentElement, { ...JSON.parse(data.panel), opensRows: data.opens_rows }, setTriggerValue, data.plotly);
  return () => {
    panels.delete(parentElement);
    panel.remove();
  };
}
