// Buttons and forms say in their data attributes what they do.

import { act, submit } from "./request.js";

const NOTICE_MS = 10_000;

const openedWith = new WeakMap();

function openDialog({ dialog: id, url, subject, values }) {
  const dialog = document.getElementById(id);
  const form = dialog.querySelector("form");
  form.reset();
  form.dataset.url = url;
  form.querySelector(".subject").textContent = subject;
  form.querySelector(".refusal").textContent = "";
  for (const [name, value] of Object.entries(JSON.parse(values ?? "{}"))) form.elements[name].value = value;
  openedWith.set(form, new FormData(form));
  dialog.showModal();
}

// A PATCH sends only what was edited, so that it cannot undo what someone else saved in the meantime.
function bodyOf(form) {
  const edited = ([name, value]) => form.dataset.method !== "PATCH" || value !== openedWith.get(form).get(name);
  const typed = ([name, value]) =>
    "lines" in (form.elements[name].dataset ?? {}) ? [name, value.split("\n").filter((line) => line.trim())] : [name, value];
  return Object.fromEntries([...new FormData(form)].filter(edited).map(typed));
}

async function actAtOnce(button) {
  const refusal = await act(button, button.dataset.values && JSON.parse(button.dataset.values));
  const notice = document.getElementById("notice");
  notice.textContent = refusal;
  notice.hidden = !refusal;
  if (refusal) setTimeout(() => (notice.hidden = true), NOTICE_MS);
}

export function handleActions() {
  document.addEventListener("click", ({ target, detail: clicks }) => {
    // The second half of a double click would land on whatever the first has put there.
    if (clicks > 1) return;
    const button = target.closest("button");
    if (button?.dataset.dialog) openDialog(button.dataset);
    else if (button?.dataset.url) actAtOnce(button);
    else if (button?.hasAttribute("data-close")) button.closest("dialog").close();
  });
  document.addEventListener("submit", async (event) => {
    const dialog = event.target.closest("dialog");
    if (!dialog) return;
    event.preventDefault();
    if (await submit(event.target, bodyOf(event.target))) dialog.close();
  });
  document.addEventListener("change", ({ target }) => {
    if (target.form?.hasAttribute("data-submit-on-change")) target.form.submit();
  });
}
