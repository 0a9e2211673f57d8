import { get, send, upload } from "./api.js";
import { busy, count, filePicker, h } from "./dom.js";

export async function homeView() {
  const projects = await get("projects");
  return h("div.narrow", {},
    h("h1", {}, "Sort your texts into labels"),
    h("p.lead", {}, "Bring tickets, reviews or survey answers, and name the labels. No training data is needed."),
    filePicker("label.dropzone", add, [
      h("strong", {}, "Drop a file here, or choose one"),
      h("span.quiet", {}, "Excel, CSV, JSON, Parquet or plain text"),
    ]),
    pasteForm(),
    projects.length > 0 &&
      h("section.files", {}, h("h2", {}, "Your files"), h("ul.card", {}, projects.map(projectItem))));
}

async function add(file) {
  location.hash = (await upload("projects", file)).id;
}

function pasteForm() {
  const texts = h("textarea", { id: "pasted", rows: 4, required: true, dir: "auto" });
  const submit = h("button.button", {}, "Use these texts");
  const onsubmit = (event) => {
    event.preventDefault();
    const lines = texts.value.split("\n").filter((line) => line.trim());
    busy(submit, () => add(new File([lines.join("\n")], "Pasted texts.txt")));
  };
  return h("form.paste", { onsubmit }, h("label", { for: "pasted" }, "Or paste texts, one on each line"), texts, submit);
}

function projectItem(project) {
  const remove = async () => {
    const corrections = project.reviewed ? ` and your review of ${count(project.reviewed, "row")}` : "";
    if (!confirm(`Delete ${project.name}${corrections} from zicl? Your own copy of the file stays.`)) return;
    await send("DELETE", `projects/${project.id}`);
    item.remove();
  };
  const date = new Date(1000 * project.created).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  const item = h("li", {},
    h("a", { href: `#${project.id}` }, h("strong", {}, project.name), h("span.quiet", {}, `${stateOf(project)} · ${date}`)),
    h("button.button.plain", { onclick: remove, "aria-label": `Delete ${project.name}` }, "Delete"));
  return item;
}

function stateOf(project) {
  if (project.progress) return "Being labelled";
  if (project.reviewed) return `${count(project.reviewed, "row")} reviewed`;
  if (project.plan) return "Labelled";
  return project.unfinished ? "Stopped part-way" : "Not labelled yet";
}
