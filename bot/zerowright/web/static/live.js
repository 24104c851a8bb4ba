// Keeps the page up to date. It polls a run that has ended too, since a person may resume or approve it.

import { afterRedraw } from "./buttons.js";
import { extendLog, lastSeq } from "./log.js";
import { keepingPlace, morph } from "./morph.js";
import { get, parse, runPath } from "./server.js";

const ACTIVE_MS = 1000;
const IDLE_MS = 3000;

const summary = document.getElementById("summary");
let lastPollFailed = false;

async function redraw() {
  const page = await get(runPath, parse);
  if (page === null) return;
  keepingPlace(() => {
    for (const part of page.querySelectorAll("[data-live]")) morph(document.getElementById(part.id), part);
    afterRedraw();
  });
}

async function poll() {
  const news = await get(`${runPath}/news?after=${lastSeq()}`, JSON.parse);
  // The person may have signed in again meanwhile, which outdates the buttons' form.
  const mustRedraw = lastPollFailed;
  lastPollFailed = news === null;
  if (lastPollFailed) return;
  document.getElementById("spend").textContent = news.spend;
  await extendLog(news.log, news.after);
  if (mustRedraw || news.version !== summary.dataset.version) await redraw();
}

async function keepPolling() {
  for (;;) {
    await new Promise((resolve) => {
      setTimeout(resolve, "active" in summary.dataset && !lastPollFailed ? ACTIVE_MS : IDLE_MS);
      document.onvisibilitychange = resolve;
    });
    if (!document.hidden) await poll();
  }
}

keepPolling();
