// The rows on show, the one in hand, and the saving of corrections. The views only draw this.
import { Failure, get, send } from "./api.js";
import { h, speak } from "./dom.js";

export const DIGIT_KEYS = 9;
export const labelsOf = (row) => row.given ?? row.predicted;

// Saves go one at a time, so that the last key pressed wins.
let queue = Promise.resolve();
let unsaved = 0;
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

/** Fires "page" when the rows are replaced, "move", and "saved" with the row as its detail. */
export class Review extends EventTarget {
  page = { total: 0, size: 0, rows: [] };
  index = 0;
  #loads = 0;
  #turning = false;

  constructor({ project, path, signal }, filters) {
    super();
    Object.assign(this, { project, path, signal });
    this.names = project.plan.codebook.labels.map((label) => label.name);
    this.places = new Map(this.names.map((name, place) => [name, place]));
    this.several = project.plan.codebook.kind === "multi";
    this.filters = { view: "all", order: "confidence", label: null, search: "", ...Object.fromEntries(filters) };
    this.filters.offset = Number(filters.get("offset"));
  }

  get row() {
    return this.page.rows[this.index];
  }

  on(type, listener) {
    this.addEventListener(type, (event) => listener(event.detail));
  }

  /** The colour of a label; neighbours in the list lie far apart on the wheel. */
  hue(name) {
    return (255 + 137.5 * (this.places.get(name) ?? 0)) % 360;
  }

  chip(name) {
    return h("span.chip", { "--hue": this.hue(name) }, name);
  }

  /** The labels behind the keys 1 to 9: all of them if they fit, or else the row's likeliest. */
  options(row) {
    if (this.names.length <= DIGIT_KEYS) return this.names;
    const likeliest = Object.keys(row.scores).sort((a, b) => row.scores[b] - row.scores[a]);
    return [...new Set([...likeliest, ...labelsOf(row).filter((name) => this.places.has(name))])];
  }

  async load(changes = {}, index = 0) {
    const load = ++this.#loads;
    const filters = { ...this.filters, ...changes };
    await queue;
    const page = await get(`${this.path}/rows`, filters);
    if (load !== this.#loads || this.signal.aborted) return;
    if (filters.offset && !page.rows.length) return this.load({ ...filters, offset: 0 });
    Object.assign(this, { filters, page, index: index < 0 ? page.rows.length - 1 : index });
    const given = Object.entries(filters).filter(([, value]) => value != null);
    history.replaceState(null, "", `#${this.project.id}?${new URLSearchParams(given)}`);
    this.#fire("page");
  }

  filter(changes) {
    return this.load({ ...changes, offset: 0 });
  }

  canTurn(step) {
    const { offset } = this.filters;
    return step < 0 ? offset > 0 : offset + this.page.rows.length < this.page.total;
  }

  async turn(step, index = 0) {
    if (!this.canTurn(step)) return;
    await queue;
    // A corrected row can leave the filter, and the rows after it then move up.
    const staying = this.page.rows.filter((row) => this.#matches(row)).length;
    const offset = Math.max(0, this.filters.offset + (step < 0 ? -this.page.size : staying));
    await this.load({ offset }, index);
  }

  async move(step) {
    if (this.page.rows[this.index + step]) this.index += step;
    else if (this.#turning || !this.canTurn(step)) return;
    else {
      this.#turning = true;
      await this.turn(step, step < 0 ? -1 : 0).finally(() => (this.#turning = false));
    }
    this.#fire("move");
  }

  /** Give the row in hand this label and go on, or where it can have several, switch the label. */
  pick(name) {
    if (!this.several) return this.#saveAndGoOn(() => [name]);
    return this.#save((row) => {
      const now = labelsOf(row).filter((each) => this.places.has(each));
      return now.includes(name) ? now.filter((each) => each !== name) : [...now, name];
    });
  }

  confirm() {
    return this.#saveAndGoOn(labelsOf);
  }

  undo() {
    return this.#save(() => null);
  }

  /** Act on a key that means the same in the table and in a row's panel; false if it means nothing. */
  press(event, options) {
    if (event.ctrlKey || event.metaKey || event.altKey || !this.row) return false;
    const key = event.key.toLowerCase();
    if (key === "arrowdown" || key === "j") this.move(1);
    else if (key === "arrowup" || key === "k") this.move(-1);
    else if (event.repeat) return false;
    else if (key === "y") this.confirm();
    else if (key === "u") this.undo();
    else if (/^[1-9]$/.test(key) && options[key - 1]) this.pick(options[key - 1]);
    else return false;
    event.preventDefault();
    return true;
  }

  #saveAndGoOn(labelsFor) {
    return Promise.all([this.#save(labelsFor), this.move(1)]);
  }

  // A row shows only what the server has kept.
  #save(labelsFor) {
    // While the next page loads, a key meant for its first row must not relabel this page's last.
    if (this.#turning) return Promise.resolve();
    const { row } = this;
    const saving = queue.then(async () => {
      const labels = labelsFor(row);
      const path = `${this.path}/rows/${row.number}/correction`;
      Object.assign(row, await (labels ? send("PUT", path, { labels }) : send("DELETE", path)));
      speak(`Row ${row.number}: ${labelsOf(row).join(", ") || "no label"}`);
      this.#fire("saved", row);
    });
    unsaved++;
    queue = saving.catch(() => {}).then(() => unsaved--);
    return saving.catch((error) => {
      throw new Failure(`Row ${row.number} was not saved. ${error.message}`);
    });
  }

  #matches(row) {
    const { view, label } = this.filters;
    if (view === "reviewed" && !row.given) return false;
    return label == null || (label ? labelsOf(row).includes(label) : !labelsOf(row).length);
  }

  #fire(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
