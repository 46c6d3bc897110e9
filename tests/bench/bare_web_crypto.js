// The ceiling for verify --batch: signatures only, with no claims read and nothing printed.
const algorithm = { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" };
const [jwk, lines] = Deno.args.map((path) => Deno.readTextFileSync(path));
const key = await crypto.subtle.importKey("jwk", JSON.parse(jwk), algorithm, false, ["verify"]);
const tokens = lines.trim().split("\n");
const encoder = new TextEncoder();

await Promise.all(Array.from({ length: 64 }, async () => {
  for (let token; (token = tokens.pop());) {
    const dot = token.lastIndexOf(".");
    const signature = Uint8Array.fromBase64(token.slice(dot + 1), { alphabet: "base64url" });
    if (
      !await crypto.subtle.verify(algorithm, key, signature, encoder.encode(token.slice(0, dot)))
    ) Deno.exit(1);
  }
}));
