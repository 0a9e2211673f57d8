import { button, fill, h, meter, number, percent } from "./dom.js";
import { DIGIT_KEYS, labelsOf } from "./review.js";

const VIEWS = { all: "All rows", suggested: "Best to review", reviewed: "Reviewed" };
const ORDERS = { confidence: "Least sure first", row: "In file order" };
const SHOWN_CHARACTERS = 400;
const TYPING_MS = 200;

export function rowTable(review, open) {
  const body = h("tbody");
  const empty = h("p.empty");
  const range = h("span.quiet", { role: "status" });
  const tabs = Object.entries(VIEWS).map(([view, text]) =>
    h("button", { value: view, onclick: () => review.filter({ view }) }, text));
  const order = h("select", { "aria-label": "Order", onchange: () => review.filter({ order: order.value }) },
    Object.entries(ORDERS).map(([value, text]) => h("option", { value, selected: value === review.filters.order }, text)));
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search the texts", value: review.filters.search });
  const chosenLabel = button("button.button.filter", () => review.filter({ label: null }));
  const pagers = [[-1, "Previous"], [1, "Next"]].map(([step, text]) =>
    button("button.button", () => review.turn(step).then(focusRow), text));
  const keyed = review.names.length <= DIGIT_KEYS ? review.names : [];

  let typing;
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => review.filter({ search: search.value }), TYPING_MS);
  });

  // The table is one stop for Tab; the arrow keys move within it.
  function markRow() {
    for (const line of body.rows) line.tabIndex = line.sectionRowIndex === review.index ? 0 : -1;
  }

  function focusRow() {
    markRow();
    body.rows[review.index]?.focus();
  }

  body.addEventListener("focusin", (event) => {
    review.index = event.target.closest("tr").sectionRowIndex;
    markRow();
  });
  body.addEventListener("click", (event) => {
    review.index = event.target.closest("tr").sectionRowIndex;
    if (event.target.closest(".tick")) review.row.given ? review.undo() : review.confirm();
    else if (getSelection().isCollapsed) open();
  });
  body.addEventListener("keydown", (event) => {
    if (review.press(event, keyed) || event.key !== "Enter") return;
    event.preventDefault();
    open();
  });

  review.on("move", focusRow);
  review.on("saved", (row) => {
    const line = body.rows[review.page.rows.indexOf(row)];
    if (!line) return;
    const hadFocus = line.contains(document.activeElement);
    fill(line, cells(review, row));
    if (hadFocus) line.focus();
  });
  review.on("page", () => {
    const { rows, total } = review.page;
    const { view, label, offset } = review.filters;
    fill(body, rows.map((row) => h("tr", {}, cells(review, row))));
    markRow();
    for (const tab of tabs) tab.ariaPressed = tab.value === view;
    order.hidden = view === "suggested";
    chosenLabel.hidden = label == null;
    chosenLabel.textContent = `Only “${label || "no label"}” ×`;
    empty.hidden = rows.length > 0;
    empty.textContent = view === "reviewed" && !review.filters.search && label == null
      ? "The rows that you confirm or correct will be listed here." : "No rows match.";
    range.textContent = total ? `${number(offset + 1)}–${number(offset + rows.length)} of ${number(total)}` : "";
    pagers.forEach((pager, side) => (pager.disabled = !review.canTurn(side ? 1 : -1)));
  });

  const headings = ["Row", "Text", "Label", "Confidence", "Checked"];
  const element = h("section.card.rows", { "aria-label": "Rows" },
    h("div.toolbar", {}, h("div.tabs", {}, tabs), chosenLabel, search, order),
    h("table", {}, h("thead", {}, h("tr", {}, headings.map((text) => h("th", {}, text)))), body),
    empty,
    h("div.pager", {}, range, pagers));
  return { element, focusRow };
}

export function reviewState(row) {
  if (!row.given) return null;
  return JSON.stringify(row.given) === JSON.stringify(row.was) ? "Confirmed" : "Corrected";
}

function cells(review, row) {
  const labels = labelsOf(row);
  const state = reviewState(row);
  const text = row.text.trim() ? row.text.slice(0, SHOWN_CHARACTERS) : h("em.quiet", {}, "blank");
  const tick = { tabindex: -1, "aria-pressed": Boolean(state), "aria-label": "Checked", title: state ? "Undo" : "This label is right" };
  return [
    h("td.number", {}, number(row.number)),
    h("td.text", {}, h("div", { dir: "auto" }, text)),
    h("td.given", {}, labels.length ? labels.map((name) => review.chip(name)) : h("span.quiet", {}, "no label")),
    h("td.sure", {}, state ? h("span.state", {}, state) : row.confidence != null && [meter(row.confidence), percent(row.confidence)]),
    h("td.check", {}, (state || labels.length > 0 || review.several) && h("button.tick", tick, "✓")),
  ];
}
