// Starts the console: the sign-in page, or the frame with the page that the address names.

import { token } from "./api.js";
import { fill } from "./dom.js";
import { signInPage } from "./pages/sign-in.js";
import { startRouter } from "./router.js";
import { ROUTES } from "./routes.js";
import { whoami } from "./session.js";
import { shell } from "./shell.js";

let signedIn = new AbortController();

async function enter() {
  const caller = await whoami();
  const { frame, main, markCurrent } = shell(caller, signOut);
  fill(document.body, frame);
  signedIn = new AbortController();
  startRouter({ routes: ROUTES, main, caller, onShown: markCurrent, signal: signedIn.signal });
}

function showSignIn(message) {
  signedIn.abort();
  document.title = "Sign in · Sfumato";
  fill(document.body, signInPage(enter, message));
  document.querySelector("input").focus();
}

function signOut(message) {
  token.forget();
  showSignIn(message);
}

addEventListener("signedout", () => {
  if (signedIn.signal.aborted) return;
  signOut("Your sign-in has expired, or its key was revoked. Sign in again.");
});

// A file dropped beside its target would replace the console.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}

if (token.get()) enter().catch((error) => error.status === 401 || showSignIn(error.message));
else showSignIn();
