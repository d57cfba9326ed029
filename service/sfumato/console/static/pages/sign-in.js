import { h } from "../dom.js";
import { signIn } from "../session.js";
import { notice, prose } from "../ui/content.js";
import { checkbox, text } from "../ui/fields.js";
import { form } from "../ui/form.js";
import { logo } from "../ui/icons.js";

const WHERE =
  "The first key is in the file `admin.key`, whose path the server prints as it starts, " +
  "unless `SFUMATO_API_KEY` sets it.";

export function signInPage(enter, message) {
  const key = text("Key", { type: "password", required: true, hint: prose(WHERE) });
  const stay = checkbox("Stay signed in for 12 hours, in every tab");

  async function run() {
    await signIn(key.read() ?? "", stay.read());
    await enter();
  }

  return h(
    "main.sign-in",
    h(
      "div.card",
      logo(),
      h("div", h("h1", "Sign in to Sfumato"), h("p.lead", "Try, train and deploy your models.")),
      message && notice(message, "warning"),
      form({ submit: "Sign in", run }, key, stay),
    ),
  );
}
