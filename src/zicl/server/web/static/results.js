import { download, get, send } from "./api.js";
import { rowPanel } from "./detail.js";
import { busy, button, count, fill, h, meter, number, percent } from "./dom.js";
import { progressCard } from "./progress.js";
import { DIGIT_KEYS, Review } from "./review.js";
import { rowTable } from "./table.js";

const CHART_BARS = 200;
const TALLY_MS = 150;
const DOWNLOADS = {
  "labelled.xlsx": "Labelled file for Excel",
  "labelled.csv": "Labelled file as CSV",
  "labelled.jsonl": "Labelled file as JSON Lines",
  "classifier.zip": "The classifier, to use again",
};

export async function resultsView(context, filters) {
  const { project, path } = context;
  const review = new Review(context, filters);
  const panel = rowPanel(review, () => table.focusRow());
  const table = rowTable(review, panel.open);
  const size = h("p.quiet");
  const chart = h("div.chart");
  const improve = improveCard(context, review, panel.open);

  let tally;
  function drawTally() {
    size.textContent = `${count(tally.rows, "row")} · ${count(review.names.length, "label")}`;
    const focused = [...chart.children].indexOf(document.activeElement);
    fill(chart, bars(review, tally));
    chart.children[focused]?.focus();
    improve.draw(tally);
  }

  let pause;
  review.on("page", () => tally && drawTally());
  review.on("saved", () => {
    project.unlearned = true;
    clearTimeout(pause);
    pause = setTimeout(async () => {
      tally = await get(`${path}/tally`);
      drawTally();
    }, TALLY_MS);
  });
  [tally] = await Promise.all([get(`${path}/tally`), review.load()]);
  drawTally();

  return h("div.results", {},
    h("header", {},
      h("div", {}, h("h1", {}, project.name), size),
      h("div.buttons", {}, h("a.button", { href: `#${project.id}/setup` }, "Change the labels"), downloadMenu(context))),
    project.unfinished && progressCard(context),
    h("aside", {}, h("section.card", {}, h("h2", {}, "Labels"), chart), improve.element, keysCard(review)),
    table.element,
    panel.element);
}

function bars(review, tally) {
  const counts = new Map([...review.names.map((name) => [name, 0]), ...Object.entries(tally.labels)]);
  const keyed = review.names.length <= DIGIT_KEYS;
  // A few labels keep their places and their keys; of many, the commonest come first.
  const entries = keyed ? [...counts] : [...counts].sort((a, b) => b[1] - a[1]).slice(0, CHART_BARS);
  const most = Math.max(...entries.map(([, rows]) => rows));
  return entries.map(([name, rows]) => {
    const chosen = review.filters.label === name;
    const onclick = () => review.filter({ label: chosen ? null : name });
    return h(name ? "button.bar" : "button.bar.unlabelled", { "--hue": review.hue(name), "aria-pressed": chosen, onclick },
      keyed && review.places.has(name) && h("kbd", { "aria-hidden": true }, review.places.get(name) + 1),
      h("span.name", {}, name || "no label"),
      h("span.figure", {}, number(rows), h("span.quiet", {}, percent(rows / tally.rows))),
      meter(rows / most));
  });
}

function improveCard({ project, path, refresh }, review, open) {
  const progress = h("p");
  const begin = button("button.button", async () => {
    await review.filter({ view: "suggested", label: null });
    while (review.page.rows.every((row) => row.given) && review.canTurn(1)) await review.turn(1);
    review.index = Math.max(0, review.page.rows.findIndex((row) => !row.given));
    if (review.row) open();
  }, "Review the best rows");
  // The saved classifier is fixed, so corrections go to a new one with its labels.
  const plan = { ...project.plan, classifier: project.plan.classifier === "fast" ? "fast" : "usual" };
  const refit = button("button.button.primary", () => busy(refit, () => send("POST", `${path}/start`, plan).then(refresh)), "Learn and label again");

  function draw({ reviewed, corrected }) {
    progress.hidden = !reviewed;
    fill(progress, h("strong", {}, `${number(reviewed)} reviewed`), `, of which ${number(corrected)} corrected`);
    refit.hidden = !(reviewed && project.learns && project.unlearned) || Boolean(project.progress);
    begin.classList.toggle("primary", !reviewed);
  }
  const element = h("section.card.improve", {},
    h("h2", {}, "Make it better"),
    h("p.quiet", {}, `Confirm or correct some rows${project.learns ? ", and zicl learns from them" : ""}. Your own labels are never overwritten.`),
    progress, begin, refit);
  return { element, draw };
}

function keysCard(review) {
  const last = Math.min(review.names.length, DIGIT_KEYS);
  const keys = [
    [["↑", "↓"], "Move between rows"],
    [["Enter"], "Open the row"],
    [[last > 1 ? `1–${last}` : "1"], review.names.length > DIGIT_KEYS ? "Label the open row" : "Give that label"],
    [["Y"], "Yes, it is right"],
    [["U"], "Undo your review of it"],
  ];
  return h("dl.keys", {}, keys.map(([names, meaning]) =>
    [h("dt", {}, names.map((name) => h("kbd", {}, name))), h("dd", {}, meaning)]));
}

function downloadMenu({ project, path }) {
  const stem = project.name.replace(/\.\w+(\.gz)?$/i, "");
  const opener = h("summary.button", {}, "Download");
  const items = Object.entries(DOWNLOADS).map(([file, text]) =>
    button("button", () => {
      close();
      return busy(opener, () => download(`${path}/${file}`, `${stem}-${file}`));
    }, text));
  const menu = h("details.menu", {}, opener, h("div.card", {}, items));
  function close() {
    menu.open = false;
    opener.focus();
  }
  menu.addEventListener("keydown", (event) => event.key === "Escape" && close());
  // Safari gives a clicked button no focus, which would close the menu under the click.
  menu.addEventListener("mousedown", (event) => event.target.matches("button") && event.preventDefault());
  menu.addEventListener("focusout", (event) => (menu.open &&= menu.contains(event.relatedTarget)));
  return menu;
}
