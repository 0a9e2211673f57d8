import { get, send } from "./api.js";
import { busy, fill, h, number } from "./dom.js";

const POLL_MS = 600;
const STAGES = {
  waiting: "Waiting for another file to finish",
  fitting: "Getting to know your texts",
  labelling: "Labelling",
  choosing: "Choosing the rows to review",
  stopping: "Stopping",
};

export function progressView(context) {
  const { project } = context;
  return h("div.narrow", {},
    h("h1", {}, project.name),
    project.progress && h("p.lead", {}, "You can close this page: the work goes on while zicl is running."),
    progressCard(context));
}

/** Follows the run in hand, and has the page drawn anew when it ends. */
export function progressCard({ project, path, signal, refresh }) {
  const title = h("strong", { role: "status" });
  const detail = h("span.quiet");
  const bar = h("progress", { "aria-label": "Progress" });
  const actions = h("div.buttons");
  const action = (spec, text, verb) => {
    const onclick = (event) => busy(event.target, () => send("POST", `${path}/${verb}`).then(refresh));
    return h(spec, { onclick }, text);
  };
  const card = h("section.card.progress", {}, h("div", {}, title, detail), actions);

  if (!project.progress) {
    title.textContent = project.error ? "Labelling failed" : "Stopped";
    detail.textContent = project.error ?? "What was done so far is kept.";
    fill(actions,
      action("button.button.primary", project.error ? "Try again" : "Continue", "continue"),
      project.plan
        ? action("button.button", "Keep the results below", "discard")
        : h("a.button", { href: `#${project.id}/setup` }, "Change the labels"));
    return card;
  }

  const timeLeft = estimator();
  function draw({ stage, done, total }) {
    if (title.textContent !== STAGES[stage]) title.textContent = STAGES[stage];
    if (stage === "labelling") {
      Object.assign(bar, { max: total, value: done });
      detail.textContent = `${number(done)} of ${number(total)} rows${timeLeft(done, total)}`;
    } else {
      bar.removeAttribute("value");
      detail.textContent = stage === "fitting" ? "This can take a minute or two." : "";
    }
  }

  async function poll() {
    if (signal.aborted) return;
    const now = await get(path).catch((error) => void (detail.textContent = error.message));
    if (signal.aborted) return;
    if (now && !now.progress) return refresh();
    if (now) draw(now.progress);
    setTimeout(poll, POLL_MS);
  }

  fill(actions, action("button.button", "Stop", "stop"));
  card.append(bar);
  draw(project.progress);
  setTimeout(poll, POLL_MS);
  return card;
}

function estimator() {
  let start;
  return (done, total) => {
    start ??= { done, time: Date.now() };
    const elapsed = (Date.now() - start.time) / 60_000;
    if (elapsed < 0.1 || done === start.done) return "";
    const minutes = Math.ceil((elapsed * (total - done)) / (done - start.done));
    if (minutes > 90) return ` · about ${Math.round(minutes / 60)} hours left`;
    return minutes > 1 ? ` · about ${minutes} minutes left` : " · under a minute left";
  };
}
