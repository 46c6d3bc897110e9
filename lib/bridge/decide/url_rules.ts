// Cursor finds the token endpoint from a server's URL, so a project that declares a shared name at
// another URL would be handed the refresh token.
import { type Env, withOverrides } from "../system/env.ts";
import type { Bridge } from "./bridge.ts";
import { type Endpoint, isSameServer, shownEndpoint, toEndpoint } from "./endpoint.ts";
import { type McpConfig, readMcpConfig, variablesIn } from "../cursor/mcp_config.ts";
import type { Consent, Launch } from "./store/ledger.ts";

/** A sign-in that a workspace might be given. */
export interface Offer {
  server: string;
  made?: Endpoint;
}

/** Where each workspace says its servers are. Each file is read once. */
export class Endpoints {
  readonly launches: Map<string, Launch>;
  consents: Consent[];
  #bridge: Bridge;
  #configs = new Map<string, McpConfig>();
  #found = new Map<string, Endpoint>();

  constructor(bridge: Bridge, { launches, consents }: { launches: Launch[]; consents: Consent[] }) {
    this.#bridge = bridge;
    this.launches = new Map(launches.map((launch) => [launch.workspace, launch]));
    this.consents = consents;
  }

  get global(): McpConfig {
    return this.#read(this.#bridge.home.globalServers);
  }

  ownConfig(workspace: string): McpConfig {
    return this.#read(`${workspace}/.cursor/mcp.json`);
  }

  /** Notes the variables that Cursor is about to have in this workspace. */
  recordLaunch(workspace: string, profile?: string): void {
    this.launches.set(workspace, { workspace, profile });
    const env = this.#envOf(workspace);
    const urls = [...this.global.urls.values(), ...this.ownConfig(workspace).urls.values()];
    const names = [...new Set(urls.flatMap((url) => variablesIn(url ?? "")))];
    if (names.length > 0) {
      this.launches.get(workspace)!.variables = names.map((name) => [name, env(name) ?? null]);
    } else if (!profile) this.launches.delete(workspace);
  }

  /** The workspace's own declaration, else the global one. */
  find(workspace: string, server: string): Endpoint | undefined {
    const { file, urls } = this.#configFor(workspace, server);
    const url = urls.get(server);
    if (url === undefined) return undefined;
    const key = `${workspace}\0${server}`;
    if (!this.#found.has(key)) {
      this.#found.set(key, toEndpoint(url, { file, env: this.#envOf(workspace) }));
    }
    return this.#found.get(key);
  }

  isCommand(workspace: string, server: string): boolean {
    return this.#configFor(workspace, server).urls.has(server) && !this.find(workspace, server);
  }

  /** The endpoint on which all these workspaces agree, among those that have one. */
  agreed(workspaces: string[], server: string): Endpoint | undefined {
    const [first, ...rest] = workspaces.flatMap((workspace) => this.find(workspace, server) ?? []);
    return rest.every((other) => isSameServer(other, first!)) ? first : undefined;
  }

  /** The workspaces that declare a server themselves, when another has it at a different URL. */
  dissenters(workspaces: string[]): Set<string> {
    const declarations = workspaces.flatMap((workspace) =>
      [...this.ownConfig(workspace).urls.keys()].filter((server) => this.find(workspace, server))
        .map((server) => ({ workspace, server }))
    );
    const found = new Set<string>();
    for (const [server, same] of Map.groupBy(declarations, ({ server }) => server)) {
      const declaring = same.map(({ workspace }) => workspace);
      // All that do not declare it have the global URL, so one can speak for them.
      const silent = workspaces.find((it) => this.#configFor(it, server) === this.global);
      if (this.agreed(declaring.concat(silent ?? []), server)) continue;
      for (const workspace of declaring) found.add(workspace);
    }
    return found;
  }

  /** Whether the workspace may have the sign-in. */
  fits(workspace: string, offer: Offer): boolean {
    if (this.ownConfig(workspace).problem) return false;
    const [here, { made }] = [this.find(workspace, offer.server), offer];
    // With a URL unknown, only the user's own global declaration gets the benefit of the doubt.
    if (!here || (made ? isSameServer(here, made) : here.file === this.global.file)) return true;
    const wanted = this.consentFor(workspace, offer);
    return this.consents.some((given) =>
      given.workspace === workspace && given.server === offer.server &&
      given.signInUrl === wanted?.signInUrl && given.workspaceUrl === wanted.workspaceUrl
    );
  }

  /** Whether the workspace is known to use another URL, which is more than not fitting. */
  isElsewhere(workspace: string, offer: Offer): boolean {
    return !!offer.made?.url && !!this.find(workspace, offer.server)?.url &&
      !this.fits(workspace, offer);
  }

  /** What would allow it. Nothing does if the workspace's `mcp.json` cannot be read. */
  consentFor(workspace: string, { server, made }: Offer): Consent | undefined {
    const here = this.find(workspace, server);
    const workspaceUrl = here?.url ?? here?.declared ?? "";
    return here && { workspace, server, signInUrl: made?.url ?? null, workspaceUrl };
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

  #configFor(workspace: string, server: string): McpConfig {
    const own = this.ownConfig(workspace);
    return own.problem || own.urls.has(server) ? own : this.global;
  }

  #read(file: string): McpConfig {
    if (!this.#configs.has(file)) this.#configs.set(file, readMcpConfig(file));
    return this.#configs.get(file)!;
  }

  #envOf(workspace: string): Env {
    const { env, config } = this.#bridge;
    const { profile = "", variables = [] } = this.launches.get(workspace) ?? {};
    const recorded = Object.fromEntries(variables.map(([name, value]) => [name, value ?? ""]));
    return withOverrides(env, { ...recorded, ...config.profiles[profile]?.env });
  }
}
