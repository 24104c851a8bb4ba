// Keeps the page of a run up to date while the run is active. The page also works without this script.

const POLL_MS = 1000;
const MAX_CHUNKS = 2000;

const log = document.getElementById("log");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function extendLog(html) {
  const isFollowing = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  const chunks = [...parse(html).body.children];
  if (chunks[0]?.dataset.address === log.lastElementChild?.dataset.address) {
    chunks[0]?.classList.remove("first");
  }
  log.append(...chunks);
  while (log.childElementCount > MAX_CHUNKS) log.firstElementChild.remove();
  if (isFollowing) log.scrollTop = log.scrollHeight;
}

async function get(url) {
  // A redirect leads to the sign-in page.
  const reply = await fetch(url, { redirect: "error" });
  if (!reply.ok) throw new Error(reply.statusText);
  return reply;
}

async function redraw() {
  const page = parse(await (await get(location.pathname)).text());
  const focused = document.activeElement.id;
  for (const part of page.querySelectorAll("[data-live]")) {
    const shown = document.getElementById(part.id);
    if (!shown.isEqualNode(part)) shown.replaceWith(part);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function poll() {
  const after = log.lastElementChild?.dataset.seq ?? 0;
  const update = await (await get(`${log.dataset.updates}?after=${after}`)).json();
  extendLog(update.log);
  if (update.version !== document.getElementById("summary").dataset.version) await redraw();
  return update.active;
}

log.scrollTop = log.scrollHeight;
for (let isActive = true, failures = 0; isActive; ) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS * 2 ** Math.min(failures, 5)));
  if (document.hidden) continue;
  try {
    isActive = await poll();
    failures = 0;
  } catch {
    failures += 1;
  }
}
