import { get, send } from "./api.js";
import { codebookEditor } from "./codebook.js";
import { busy, count, fill, h } from "./dom.js";

const LARGE_FILE = 5000;

export async function setupView({ project, path, refresh }) {
  const earlier = project.unfinished ?? project.plan;
  let sheet = earlier?.sheet ?? null;
  const [offers, first] = await Promise.all([get("offers"), get(`${path}/preview`, { sheet })]);
  const size = h("p.lead");
  const columns = h("div");
  const labels = h("fieldset.card");
  const speed = h("fieldset.card");
  const problem = h("p.problem", { role: "alert" });
  const submit = h("button.button.primary", {}, "Label the texts");
  const editor = codebookEditor(earlier?.codebook, labels);
  fill(labels, h("legend", {}, "What are the labels?"), editor.parts);

  function showFile(preview, chosen = preview.text_columns) {
    size.textContent = count(preview.rows, "row");
    fill(columns, columnTable(preview, chosen), preview.notes.map((note) => h("p.quiet", {}, note)));
    const choices = classifierChoices(offers, preview.rows, earlier?.classifier ?? "usual");
    fill(speed, h("legend", {}, "How should they be labelled?"), choices);
    speed.hidden = choices.length < 2;
  }

  async function changeSheet(event) {
    const preview = await get(`${path}/preview`, { sheet: event.target.value }).catch((error) => {
      event.target.value = sheet ?? first.sheets[0];
      throw error;
    });
    sheet = event.target.value;
    showFile(preview);
  }

  async function start() {
    const chosen = new FormData(form);
    const classifier = chosen.get("classifier") ?? "usual";
    const codebook = classifier === "loaded" ? offers.loaded : editor.read();
    if (!chosen.has("column")) throw new Error("Tick the column that holds the text.");
    await send("POST", `${path}/start`, { codebook, classifier, sheet, columns: chosen.getAll("column") });
    history.replaceState(null, "", `#${project.id}`);
    await refresh();
  }

  const onsubmit = (event) => {
    event.preventDefault();
    problem.textContent = "";
    busy(submit, start).catch((error) => (problem.textContent = error.message));
  };
  const form = h("form.narrow.setup", { onsubmit },
    h("h1", {}, project.name),
    size,
    h("fieldset.card", {},
      h("legend", {}, "Which column holds the text?"),
      first.sheets.length > 1 && !project.plan &&
        h("label.sheet", {}, "Sheet", h("select", { onchange: changeSheet },
          first.sheets.map((name) => h("option", { value: name }, name)))),
      columns),
    speed,
    labels,
    project.reviewed > 0 &&
      h("p.quiet", {}, `Your review of ${count(project.reviewed, "row")} is kept, and is learned from wherever its labels still exist.`),
    problem,
    h("div.buttons", {}, submit, project.plan && h("a.button", { href: `#${project.id}` }, "Back to the results")));
  const showLabels = () => (labels.hidden = new FormData(form).get("classifier") === "loaded");
  form.addEventListener("change", showLabels);
  showFile(first, earlier?.columns);
  showLabels();
  return form;
}

function columnTable({ columns, first_rows }, chosen) {
  const heading = (name) =>
    h("th", {}, h("label.choice", {},
      h("input", { type: "checkbox", name: "column", value: name, checked: chosen.includes(name) }),
      h("span", {}, name)));
  const cell = (text) => h("td", { dir: "auto" }, text);
  return h("div.preview", {}, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(heading))),
    h("tbody", {}, first_rows.map((row) => h("tr", {}, row.map(cell))))));
}

function classifierChoices(offers, rows, chosen) {
  const choice = (value, title, text) =>
    h("label.choice", {},
      h("input", { type: "radio", name: "classifier", value, checked: value === chosen }),
      h("span", {}, h("strong", {}, title), h("span.quiet", {}, text)));
  const large = rows >= LARGE_FILE;
  const names = offers.loaded?.labels.map((label) => label.name) ?? [];
  return [
    choice("usual", "Carefully", `Gives the most accurate labels.${large ? " Without a graphics card, 100,000 rows can take hours." : ""}`),
    large && offers.fast &&
      choice("fast", "Quickly", "Takes minutes, not hours. It goes by a text's words alone, so expect about one more wrong label in every ten rows."),
    offers.loaded &&
      choice("loaded", "With the saved classifier", `Uses its own labels: ${names.slice(0, 8).join(", ")}${names.length > 8 ? ", …" : "."}`),
  ].filter(Boolean);
}
