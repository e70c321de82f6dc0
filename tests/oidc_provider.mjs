// npm's oidc-provider on loopback. Arguments: its folder, a port, and the gateways' callbacks.
// GET /groups?of=NAME&are=A,B sets groups. Some names get an ID token that is wrong in one way.
import { createSign, generateKeyPairSync } from "node:crypto";
import { createRequire } from "node:module";

const [folder, port, ...callbacks] = process.argv.slice(2);
const { default: Provider } = await import(createRequire(`${folder}/`).resolve("oidc-provider"));
const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
const key = newKey();
const FAULTS = {
  nonce: { nonce: "another" },
  audience: { aud: "another" },
  issuer: { iss: "https://other.example.com" },
  expired: { exp: Math.floor(Date.now() / 1000) - 3600 },
  signature: {},
  resigned: {},
};
const groupsOf = new Map();

const provider = new Provider(`http://localhost:${port}`, {
  clients: [{ client_id: "kvclass", client_secret: "a secret:+%", redirect_uris: callbacks }],
  jwks: { keys: [key.export({ format: "jwk" })] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified", "preferred_username"], groups: ["groups"] },
  findAccount: (_, id) => ({
    accountId: id,
    claims: () => ({
      sub: id,
      email: `${id.replace(/\d+$/, "")}@example.com`,
      email_verified: !["unverified", "squatter"].includes(id),
      preferred_username: id === "squatter" ? "owner@example.com" : undefined,
      groups: groupsOf.get(id),
    }),
  }),
});

provider.use(async (context, next) => {
  if (context.path === "/groups") {
    groupsOf.set(context.query.of, context.query.are.split(","));
    context.status = 204;
    return;
  }
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import [^;]*;/, "");
  if (!context.body?.id_token) return;
  const [header, payload] = context.body.id_token.split(".");
  const claims = JSON.parse(Buffer.from(payload, "base64url"));
  if (!(claims.sub in FAULTS)) return;
  const changed = Buffer.from(JSON.stringify({ ...claims, ...FAULTS[claims.sub] }));
  const signed = `${header}.${changed.toString("base64url")}`;
  const signer = claims.sub === "signature" ? newKey() : key;
  const signature = createSign("RSA-SHA256").update(signed).sign(signer, "base64url");
  context.body.id_token = `${signed}.${signature}`;
});
provider.listen(Number(port), "127.0.0.1");
