// Who is signed in. The browser keeps a token that expires, and never the key's secret.

import { get, send, token } from "./api.js";

/** The key's name and role, and the deployed models that it reaches. */
export const whoami = () => get("/v1/whoami");

export async function signIn(secret, inAllTabs) {
  if (!/^[ -~]+$/.test(secret)) {
    throw new Error("A key has only plain letters, digits and signs. Copy it again.");
  }
  const { name } = await send({ path: "/v1/whoami" }, { credential: secret });
  const form = { client_id: name, client_secret: secret };
  const answer = await send({ path: "/oauth/token", form }, { credential: secret });
  token.keep(answer.access_token, inAllTabs);
}
