// The editor of labels. What it does not show of a codebook (parents, synonyms) is kept as it came.
import { upload } from "./api.js";
import { button, count, filePicker, fill, h, speak } from "./dom.js";

const EXAMPLES = [["billing", "a charge, an invoice or a refund"], ["bug", "something in the app is broken"], ["praise", ""]];

export function codebookEditor(initial, zone) {
  const list = h("ul.labels");
  const entries = new WeakMap();
  const question = h("input", { id: "question", placeholder: "What is this ticket about?", dir: "auto" });
  const several = h("input", { type: "checkbox" });

  function entry(label = {}, [exampleName, exampleMeaning] = []) {
    const name = h("input", { "aria-label": "Label", value: label.name, placeholder: exampleName, dir: "auto" });
    const meaning = h("input", { "aria-label": "What it means", value: label.definition, placeholder: exampleMeaning, dir: "auto" });
    const remove = () => {
      (item.nextElementSibling?.firstChild ?? addButton).focus();
      item.remove();
    };
    const item = h("li", {}, name, meaning, h("button.button.plain", { type: "button", onclick: remove, "aria-label": "Remove this label" }, "×"));
    item.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
      event.preventDefault();
      if (item.nextElementSibling) item.nextElementSibling.firstChild.focus();
      else add();
    });
    // A list copied from a document or a spreadsheet becomes one entry a line.
    name.addEventListener("paste", (event) => {
      const lines = event.clipboardData.getData("text").split(/\r?\n/).filter((line) => line.trim());
      if (lines.length < 2) return;
      event.preventDefault();
      const added = lines.map((line) => line.split("\t")).map(([name, definition]) => entry({ name, definition }));
      item.after(...added);
      if (!name.value) item.remove();
      added.at(-1).firstChild.focus();
    });
    entries.set(item, () => ({ ...label, name: name.value.trim(), definition: meaning.value.trim() || null }));
    return item;
  }

  function add() {
    list.append(entry());
    list.lastChild.firstChild.focus();
  }

  function set(codebook) {
    fill(list, codebook ? codebook.labels.map((label) => entry(label)) : EXAMPLES.map((example) => entry({}, example)));
    question.value = codebook?.question ?? question.value;
    several.checked ||= codebook?.kind === "multi";
  }

  function read() {
    let labels = [...list.children].map((item) => entries.get(item)()).filter((x) => x.name || x.definition);
    // One label is no choice at all, so "a, b, c" in a single box means three.
    if (labels.length === 1 && !several.checked) {
      labels = labels[0].name.split(",").filter((name) => name.trim()).map((name) => ({ name }));
    }
    return { labels, question: question.value.trim() || null, kind: several.checked ? "multi" : "single" };
  }

  async function load(file) {
    const codebook = await upload("codebooks", file);
    set(codebook);
    speak(`Read ${count(codebook.labels.length, "label")}.`);
  }

  const addButton = button("button.button", add, "Add a label");
  set(initial);
  const parts = [
    h("p.quiet", {}, "Plain words work best. If a label is a code or could be misread, say what it means."),
    h("div.label-heads", { "aria-hidden": true }, h("span", {}, "Label"), h("span", {}, "What it means (optional)")),
    list,
    h("div.buttons", {}, addButton, filePicker("label.button", load, "Load a codebook", zone)),
    h("label.field", { for: "question" }, "The question that the labels answer (optional)"),
    question,
    h("label.choice", {}, several, h("span", {}, "A text can have several labels, or none")),
  ];
  return { parts, read };
}
