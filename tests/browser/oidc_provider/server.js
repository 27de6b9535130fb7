// A real OpenID Connect provider on loopback. Usage: node server.js PORT REDIRECT_URI
// Anyone can log in, with no password. The name decides the groups, and whether the ID token is spoiled.
import { generateKeyPairSync, sign } from "node:crypto";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [port, redirectUri] = process.argv.slice(2);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const SPOILED = { "wrong-audience": { aud: "another-app" }, "wrong-issuer": { iss: "https://elsewhere.example" } };
const LOGIN_PAGE = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><input name="login"><button>Log in</button><button name="deny" value="1">Deny</button></form>`;

const provider = new Provider(`http://localhost:${port}`, {
  clients: [{ client_id: "agency", client_secret: "client-secret", redirect_uris: [redirectUri] }],
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["only for tests"] },
  pkce: { required: () => true },
  claims: { openid: ["sub"], profile: ["preferred_username"], email: ["email"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } }, // Its pages load a font from the internet.
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, preferred_username: sub, groups: [sub === "stranger" ? "sales" : "ops"] }),
  }),
  renderError: (context, error) => (context.body = error),
});

provider.use(async (context, next) => {
  if (context.path.startsWith("/interaction/")) return interact(context);
  await next();
  if (context.body?.id_token) context.body.id_token = spoil(context.body.id_token);
});

async function interact(context) {
  const { params } = await provider.interactionDetails(context.req, context.res);
  if (context.method === "GET") return (context.body = LOGIN_PAGE);
  const form = new URLSearchParams(await text(context.req));
  const result = form.has("deny") ? { error: "access_denied" } : await consent(form.get("login"), params);
  context.redirect(await provider.interactionResult(context.req, context.res, result));
}

async function consent(accountId, params) {
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return { login: { accountId }, consent: { grantId: await grant.save() } };
}

// The result has a valid signature, so that only the changed claim is wrong.
function spoil(token) {
  const [header, payload] = token.split(".");
  const claims = JSON.parse(Buffer.from(payload, "base64url"));
  if (!SPOILED[claims.sub]) return token;
  const signed = `${header}.${Buffer.from(JSON.stringify({ ...claims, ...SPOILED[claims.sub] })).toString("base64url")}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

provider.listen(Number(port), "127.0.0.1", () => console.log("Listening"));
