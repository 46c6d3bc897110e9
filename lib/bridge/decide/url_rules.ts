// Cursor finds the token endpoint from a server's URL, so a project that declares a shared name at
// another URL would be handed the refresh token.
import type { McpConfig } from "../../cursor/mcp_config.ts";
import { type Endpoint, isSameServer, isSameUrl, shownEndpoint } from "../endpoint.ts";
import type { Declarations } from "../snapshot.ts";
import type { Consent } from "../store/ledger.ts";

/** A sign-in that a workspace might be given, and the URL that it was made for. */
export interface Offer {
  server: string;
  made?: Endpoint;
}

interface Declared {
  globalServers: McpConfig;
  declarations: Map<string, Declarations>;
}

/** Says which workspaces may have a sign-in, by where they declare its server. */
export class UrlRules {
  constructor(private readonly declared: Declared, readonly consents: Consent[]) {}

  ownConfig(workspace: string): McpConfig {
    return this.declared.declarations.get(workspace)?.own ??
      { file: workspace, urls: new Map(), problem: "was not read" };
  }

  /** The workspace's own declaration, else the global one. */
  find(workspace: string, server: string): Endpoint | undefined {
    return this.declared.declarations.get(workspace)?.endpoints.get(server);
  }

  isCommand(workspace: string, server: string): boolean {
    const own = this.ownConfig(workspace);
    const isDeclared = own.urls.has(server) || this.declared.globalServers.urls.has(server);
    return isDeclared && !own.problem && !this.find(workspace, server);
  }

  /** The endpoint on which all these workspaces agree, among those that have one. */
  agreed(workspaces: string[], server: string): Endpoint | undefined {
    const [first, ...rest] = workspaces.flatMap((workspace) => this.find(workspace, server) ?? []);
    return first && rest.every((other) => isSameServer(other, first)) ? first : undefined;
  }

  /** The workspaces that declare a server themselves, when another has it at a different URL. */
  conflicting(workspaces: string[]): Set<string> {
    const declarations = workspaces.flatMap((workspace) =>
      [...this.ownConfig(workspace).urls.keys()].filter((server) => this.find(workspace, server))
        .map((server) => ({ workspace, server }))
    );
    const found = new Set<string>();
    for (const [server, same] of Map.groupBy(declarations, ({ server }) => server)) {
      if (this.agreed(workspaces, server)) continue;
      for (const { workspace } of same) found.add(workspace);
    }
    return found;
  }

  /** Whether the workspace may have the sign-in. */
  fits(workspace: string, offer: Offer): boolean {
    if (this.ownConfig(workspace).problem) return false;
    const [here, { made }] = [this.find(workspace, offer.server), offer];
    if (!here) return true;
    // With a URL unknown, only the user's own global declaration gets the benefit of the doubt.
    if (made ? isSameServer(here, made) : here.file === this.declared.globalServers.file) {
      return true;
    }
    const wanted = this.consentFor(workspace, offer);
    return this.consents.some((given) =>
      given.workspace === workspace && given.server === offer.server &&
      wanted && isSameUrl(given.signInUrl, wanted.signInUrl) &&
      isSameUrl(given.workspaceUrl, wanted.workspaceUrl)
    );
  }

  /** Whether any of the workspaces is known to use another URL, which is more than not fitting. */
  isElsewhere(workspaces: string[], offer: Offer): boolean {
    return !!offer.made?.url &&
      workspaces.some((it) => this.find(it, offer.server)?.url && !this.fits(it, offer));
  }

  /** What would allow it. Nothing does if the workspace's `mcp.json` cannot be read. */
  consentFor(workspace: string, { server, made }: Offer): Consent | undefined {
    const here = this.find(workspace, server);
    if (!here) return undefined;
    const workspaceUrl = here.url ?? here.declared ?? "";
    return { workspace, server, signInUrl: made?.url ?? null, workspaceUrl };
  }

  /** Why the sign-in does not fit the workspace. */
  explain(workspace: string, { server, made }: Offer): string {
    const here = this.find(workspace, server);
    if (!here) {
      const { file, problem } = this.ownConfig(workspace);
      return `there is no telling where ${server} is: ${file} ${problem}`;
    }
    const origin = made?.url || made?.declared
      ? `${shownEndpoint(made)} (${made.file})`
      : "an unknown URL";
    const difference = made?.url && shownEndpoint(made) === shownEndpoint(here)
      ? "; they differ in a part that is not shown"
      : "";
    return `${server} is ${shownEndpoint(here)} in ${here.file}, ` +
      `but the sign-in was made for ${origin}${difference}`;
  }
}
