// Buttons that do something at once, and how they ask and answer.

import { sendForBlob } from "../api.js";
import { h, newId } from "../dom.js";
import { refresh, stay } from "../router.js";
import { button } from "./content.js";

const [TOAST_MS, ERROR_TOAST_MS] = [4000, 12_000];

export function toast(text, tone) {
  const message = h("p.toast", { class: tone }, text);
  document.querySelector(".toasts")?.replaceChildren(message);
  setTimeout(() => message.remove(), tone ? ERROR_TOAST_MS : TOAST_MS);
}

/** A click handler that keeps its button busy while `work` runs, and shows what goes wrong. */
export function reporting(work) {
  return async (event) => {
    const control = event.currentTarget;
    if (control.ariaBusy === "true") return;
    control.ariaBusy = "true";
    await work(event).catch((error) => toast(error.message, "bad"));
    control.ariaBusy = "false";
  };
}

/** Changes something on the server, after asking if there is a `question`. */
export function action({ label, question, run, done, then = refresh, look }) {
  async function work() {
    if (question && !(await confirmed(question, label, look))) return;
    const hasStayed = stay();
    await run();
    toast(done);
    if (hasStayed()) then();
  }
  return button(label, reporting(work), look);
}

export function confirmed(question, label, look) {
  const [id, answer] = [newId(), (value) => () => dialog.close(value)];
  const agree = button(label, answer("yes"), look === "danger" ? "primary danger" : "primary");
  const dialog = h(
    "dialog.card",
    { "aria-labelledby": id },
    h("p", { id }, question),
    h("div.actions", button("Not now", answer("no")), agree),
  );
  document.body.append(dialog);
  dialog.showModal();
  // Over another page, the question would seem to be about that one.
  addEventListener("hashchange", answer("no"), { once: true });
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** A link cannot carry the key, so the file is fetched first. */
export function download(label, path, name, look) {
  async function save() {
    const bytes = new Blob([await sendForBlob({ path })], { type: "application/octet-stream" });
    const href = URL.createObjectURL(bytes);
    h("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  }
  return button(label, reporting(save), look);
}

/** Code with a button that copies it. */
export function copyable(label, text) {
  const code = h("pre", { tabindex: 0, role: "group", "aria-label": label }, text);
  async function copy() {
    getSelection().selectAllChildren(code);
    // Browsers keep the clipboard from pages that come over plain HTTP from another machine.
    if (!navigator.clipboard) return toast("Selected. Copy it with your keyboard.");
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  }
  return h("div.code", code, button("Copy", reporting(copy)));
}

/** Repeats `step` while the page is shown, until it returns true. It outlasts a server's restart. */
export async function poll(signal, intervalMs, step) {
  for (let isDone = false; !isDone;) {
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
    if (signal.aborted) return;
    if (document.hidden) continue;
    isDone = await step().catch((error) => {
      toast(error.message, "bad");
      return error.status < 500;
    });
  }
}
