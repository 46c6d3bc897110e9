import { readCertificates } from "../../system/certificates.ts";
import type { Deadline } from "../../system/deadline.ts";
import { CursorIdError } from "../../system/errors.ts";
import { askProvider, clientRequest, providerUrl } from "./provider.ts";
import type { SignIn, SignInFile } from "./store.ts";

export interface Logout {
  wasSignedIn: boolean;
  isRevoked: boolean;
  /** Why a provider that can revoke did not. */
  failure?: unknown;
}

/** Revokes the sign-in where the provider can, and forgets it whatever the provider says. */
export async function logout(file: SignInFile, deadline: Deadline): Promise<Logout> {
  const signIn = file.read() && await file.locked(deadline, () => {
    const latest = file.read();
    if (latest) file.remove();
    return latest;
  });
  const wasSignedIn = signIn?.tokens !== undefined;
  if (!wasSignedIn || !signIn.provider.revocation_endpoint) {
    return { wasSignedIn, isRevoked: false };
  }
  return await revoke(signIn, deadline).then(
    () => ({ wasSignedIn, isRevoked: true }),
    (failure) => ({ wasSignedIn, isRevoked: false, failure }),
  );
}

async function revoke(signIn: SignIn, deadline: Deadline): Promise<void> {
  const { url, provider, client, caFile, tokens } = signIn;
  const certificates = caFile && readCertificates(caFile);
  const endpoint = providerUrl(new URL(url), provider.revocation_endpoint);
  deadline.report(`revoking the sign-in at ${endpoint.host}`);
  const forms = Object.entries({ refresh_token: tokens?.refresh, access_token: tokens?.access })
    .flatMap(([token_type_hint, token]) => token ? { token, token_type_hint } : []);
  for (const [index, form] of forms.entries()) {
    const request = { ...clientRequest(client, form), certificates, deadline };
    let { status } = await askProvider(endpoint, request);
    // The Python SDK wants this field even from a client that has no secret to put in it.
    if (status === 400 && !request.form.client_secret) {
      const form = { ...request.form, client_secret: "" };
      ({ status } = await askProvider(endpoint, { ...request, form }));
    }
    // A provider need not be able to revoke an access token as well.
    if (status >= 300 && index === 0) {
      throw new CursorIdError("failed", `${endpoint.host} answered HTTP ${status}`);
    }
  }
}
