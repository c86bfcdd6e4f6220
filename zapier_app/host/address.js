// Reads the host's address as a person types or pastes it.

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];
// A workspace's address, or that of its console, with whatever page came after it.
const WORKSPACE = /^(.*?)(?:\/console)?(\/w\/[^/]+)(?:\/.*)?$/;
const OWN_PAGES = /\/(console|api\/v1|healthz|readyz)(\/.*)?$|\/+$/;

/**
 * @param {Z} z
 * @param {Bundle} bundle
 */
const hostUrl = (z, bundle) => {
  const typed = (bundle.authData.host ?? "").trim();
  const address = typed.includes("://") ? typed : `https://${typed}`;
  const url = URL.canParse(address) ? new URL(address) : null;
  if (!url || url.username || url.password) {
    throw new z.errors.Error("Type the host's address like https://voice.example.com.", "host");
  }
  if (url.protocol !== "https:" && !(url.protocol === "http:" && LOOPBACK.includes(url.hostname))) {
    throw new z.errors.Error("The host's address must start with https://.", "host");
  }
  const [, root, workspace] = WORKSPACE.exec(url.pathname) ?? [];
  return url.origin + (workspace ? root + workspace : url.pathname.replace(OWN_PAGES, ""));
};

module.exports = { hostUrl };
