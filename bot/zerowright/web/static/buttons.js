// Saves a typed note until it is sent. If a live update changes the question that the buttons answer,
// the person must say that they have read it.

import { runPath } from "./server.js";

const field = (name) => document.getElementById("buttons")?.elements[name];
const isQuestion = () => Boolean(field("approve") ?? field("resume"));

// The situation that the person was first asked about, or has since said that they have read.
let asked = null;
let latest = null;

export function afterRedraw() {
  if (field("hint")) field("hint").value ||= sessionStorage.getItem(runPath) ?? "";
  if (!isQuestion()) return;
  latest = field("seen").value;
  asked ??= latest;
  answerTo(asked);
}

function answerTo(situation) {
  asked = field("seen").value = situation;
  document.getElementById("unread").hidden = situation === latest;
}

document.addEventListener("input", ({ target }) => {
  if (target.id !== "hint") return;
  sessionStorage.setItem(runPath, target.value);
  target.setCustomValidity("");
});

document.addEventListener("click", ({ target }) => {
  if (target.id === "read") answerTo(latest);
  const lacksNote = target.id === "resume" && field("approve") && !field("hint").value.trim();
  field("hint")?.setCustomValidity(lacksNote ? "Write what should change." : "");
});

const wasSent = location.hash === "#sent";
if (wasSent) sessionStorage.removeItem(runPath);
// A refused press is shown at the button's address, where reloading would press it again.
if (wasSent || location.pathname !== runPath) history.replaceState(null, "", runPath);
afterRedraw();
