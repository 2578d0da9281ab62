// Every request gives up in time: one that hung would leave the page looking calm.

export function request(method, url, { body, patience = 4000 } = {}) {
  return fetch(url, {
    method,
    headers: { "Content-Type": "application/json", "X-Requested-With": "fdep" },
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(patience),
  });
}

// Sends the action of a button or a form. Resolves to why it failed, or to "" if it is done.
export async function act(element, body) {
  try {
    const answer = await request(element.dataset.method, element.dataset.url, { body, patience: 15_000 });
    return answer.ok ? "" : (await answer.json()).detail;
  } catch {
    return "The console did not answer, so this may not have been saved.";
  }
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Sends a form, and shows any refusal in it. Resolves to whether it is done.
export async function submit(form, body = Object.fromEntries(new FormData(form))) {
  const button = form.querySelector("button.primary");
  button.disabled = true;
  const refusal = await act(form, body);
  button.disabled = false;
  form.querySelector(".refusal").textContent = refusal;
  return !refusal;
}
