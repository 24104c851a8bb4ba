// Keeps the page of a run up to date until the run comes to rest. The page is whole without it.

const PAUSE_MS = 1000;
const MOST_PIECES = 2000;

const log = document.getElementById("log");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function extendLog(html) {
  const isFollowing = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  const pieces = [...parse(html).body.children];
  if (pieces[0]?.dataset.address === log.lastElementChild?.dataset.address) {
    pieces[0]?.classList.remove("first");
  }
  log.append(...pieces);
  while (log.childElementCount > MOST_PIECES) log.firstElementChild.remove();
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

async function catchUp() {
  const news = await (await get(`${log.dataset.news}?after=${log.lastElementChild?.dataset.seq ?? 0}`)).json();
  extendLog(news.log);
  if (news.version !== document.getElementById("summary").dataset.version) await redraw();
  return news.active;
}

log.scrollTop = log.scrollHeight;
for (let isActive = true, failures = 0; isActive; ) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS * 2 ** Math.min(failures, 5)));
  if (document.hidden) continue;
  try {
    isActive = await catchUp();
    failures = 0;
  } catch {
    failures += 1;
  }
}
