// The token that both pages share for as long as the tab is open, and the form that asks for it.
import { button, byID, make, setText } from "./dom.js";
import { base, getJSON } from "./http.js";

// Two servers behind one proxy share an origin, and must not be sent each other's tokens.
const storageKey = `linalgd-token ${base.pathname}`;

const input = make("input", { id: "token", type: "password", autocomplete: "off", placeholder: "Token", required: true });
const errorMessage = make("p", { className: "bad", role: "alert", hidden: true });
const form = make("form", { id: "sign-in", className: "card", hidden: true, onsubmit: submit },
  make("label", { htmlFor: "token" }, "This server needs a token. It is kept until you log out or close this tab."),
  input, make("button", "primary", "Log in"), errorMessage);

let needsToken = "needsToken" in document.body.dataset;
let accepted = null;
let onChange;

export const session = {
  // token is null until the server has accepted one.
  token: () => accepted,
  needsToken: () => needsToken,

  // start calls `changed` at each login and logout, so that a page can clear the previous tenant's data.
  async start(changed) {
    onChange = changed;
    byID("notice").after(form);
    // The Back button can restore a cached page that still holds a token which has since been logged out.
    addEventListener("pageshow", (event) => event.persisted && sessionStorage.getItem(storageKey) !== accepted && location.reload());
    needsToken ||= await getJSON("v1/info").then(() => false, (error) => error.status === 401);
    const savedToken = sessionStorage.getItem(storageKey);
    if (needsToken && savedToken) await logIn(savedToken);
    else if (needsToken) setToken(null);
  },

  // onUnauthorized asks for a token after a 401: the old one was withdrawn, or the server has restarted with a token file.
  onUnauthorized(token, message) {
    if (token !== accepted || !form.hidden) return;
    needsToken = true;
    sessionStorage.removeItem(storageKey);
    setToken(null);
    setText(errorMessage, token ? message : "");
  },
};

function setToken(token, tenant) {
  accepted = token;
  input.value = "";
  form.hidden = Boolean(token);
  setText(errorMessage, "");
  const controls = token ? [make("strong", { id: "tenant" }, tenant), button("Log out", logOut, { id: "log-out" })] : [];
  byID("session").replaceChildren(...controls);
  onChange();
}

async function logIn(token) {
  try {
    const { tenant } = await getJSON("v1/info", token);
    sessionStorage.setItem(storageKey, token);
    setToken(token, tenant.name);
  } catch (error) {
    if (error.status === 401) sessionStorage.removeItem(storageKey);
    form.hidden = false;
    setText(errorMessage, error.message);
    input.select();
  }
}

function logOut() {
  sessionStorage.removeItem(storageKey);
  setToken(null);
  input.focus();
}

function submit(event) {
  event.preventDefault();
  const token = input.value.trim();
  // fetch throws on a header with other characters, and that would be reported as an unreachable server.
  if (/^[\x21-\x7e]+$/.test(token)) logIn(token);
  else setText(errorMessage, "A token has only ASCII letters, digits and punctuation, and no spaces.");
}
