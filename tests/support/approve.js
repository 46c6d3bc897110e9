// Stands for a browser in which the user approves at once, at a scripted provider.
const { redirect_uri, state } = Object.fromEntries(new URL(Deno.args[0]).searchParams);
await fetch(`${redirect_uri}?code=approved&state=${state}`);
