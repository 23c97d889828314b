// Draws the page whenever the state changes, and keeps the keyboard's place meanwhile.

import { App } from "./app.js";
import { shorten } from "./format.js";
import { html, render } from "./libraries.js";
import { data } from "./model/data.js";
import { followAddress, state } from "./state.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const appNode = document.getElementById("app");
let drawnView = state.view;

function drawPage() {
  const region = document.activeElement?.closest(".region")?.id;
  const hadFocus = appNode.contains(document.activeElement);
  const dark = state.theme ? state.theme === "dark" : prefersDark.matches;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  render(html`<${App} dark=${dark} />`, appNode);
  if (state.view !== drawnView) scrollTo(0, 0);
  drawnView = state.view;
  // What had the focus may be gone. Without this, Tab would start again from the top.
  if (hadFocus && !appNode.contains(document.activeElement))
    (document.getElementById(region) ?? document.querySelector("main")).focus({
      preventScroll: true,
    });
}

/** @param {KeyboardEvent} event */
function searchOnSlash(event) {
  const box = /** @type {HTMLInputElement} */ (document.getElementById("search"));
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !box || event.target === box) return;
  event.preventDefault();
  box.focus();
  box.select();
}

document.title = `${shorten(data.command, 80)} · trapprof`;
appNode.replaceChildren();
addEventListener("keydown", searchOnSlash);
prefersDark.addEventListener("change", drawPage);
followAddress(drawPage);
