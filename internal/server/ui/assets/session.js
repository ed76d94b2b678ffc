// The token that both pages share for as long as the tab is open, and the form that asks for it.
import { button, byID, make, say } from "./dom.js";
import { base, getJSON } from "./http.js";

// Two servers behind one proxy share an origin, and must not be sent each other's tokens.
const key = `linalgd-token ${base.pathname}`;

const input = make("input", { id: "token", type: "password", autocomplete: "off", placeholder: "Token", required: true });
const complaint = make("p", { className: "bad", role: "alert", hidden: true });
const form = make("form", { id: "sign-in", className: "card", hidden: true, onsubmit: submit },
  make("label", { htmlFor: "token" }, "This server needs a token. It is kept until you log out or close this tab."),
  input, make("button", "primary", "Log in"), complaint);

let needsToken = "needsToken" in document.body.dataset;
let accepted = null;
let onChange;

export const session = {
  // token is null until the server has accepted one.
  token: () => accepted,
  needsToken: () => needsToken,

  // start calls `changed` whenever the caller becomes someone else, so that a page can drop what it has shown.
  async start(changed) {
    onChange = changed;
    byID("notice").after(form);
    // Going back can revive a page as it was, with a token that has been logged out since.
    addEventListener("pageshow", (event) => event.persisted && sessionStorage.getItem(key) !== accepted && location.reload());
    needsToken ||= await getJSON("v1/info").then(() => false, (error) => error.status === 401);
    const kept = sessionStorage.getItem(key);
    if (needsToken && kept) await logIn(kept);
    else if (needsToken) become(null);
  },

  // refused is told of a 401. The token was withdrawn, or the server has restarted with tokens.
  refused(token, message) {
    if (token !== accepted || !form.hidden) return;
    needsToken = true;
    sessionStorage.removeItem(key);
    become(null);
    say(complaint, token ? message : "");
  },
};

function become(token, tenant) {
  accepted = token;
  input.value = "";
  form.hidden = Boolean(token);
  say(complaint, "");
  const controls = token ? [make("strong", { id: "tenant" }, tenant), button("Log out", logOut, { id: "log-out" })] : [];
  byID("session").replaceChildren(...controls);
  onChange();
}

async function logIn(token) {
  try {
    const { tenant } = await getJSON("v1/info", token);
    sessionStorage.setItem(key, token);
    become(token, tenant.name);
  } catch (error) {
    if (error.status === 401) sessionStorage.removeItem(key);
    form.hidden = false;
    say(complaint, error.message);
    input.select();
  }
}

function logOut() {
  sessionStorage.removeItem(key);
  become(null);
  input.focus();
}

function submit(event) {
  event.preventDefault();
  const token = input.value.trim();
  // fetch would throw on such a header, which would look like a server that is down.
  if (/^[\x21-\x7e]+$/.test(token)) logIn(token);
  else say(complaint, "A token has only ASCII letters, digits and signs, and no spaces.");
}
