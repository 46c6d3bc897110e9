import type { Agent } from "../../identity/cached_credential.ts";
import { getToken } from "../../identity/get_token.ts";
import type { Token } from "../../identity/token_request.ts";
import { keepTokenFile } from "../../identity/token_file.ts";
import { toByteText } from "../../system/byte_text.ts";
import type { Expiring } from "../../system/cache.ts";
import { usableCacheDir } from "../../system/cache_dir.ts";
import { type Deadline, sleep } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import type { Env } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { absolutePath } from "../../system/paths.ts";
import type { Target, TargetRequest } from "../../targets/target.ts";
import { targetToken } from "../../targets/token.ts";
import { helperCommand } from "../hooks.ts";
import { formatSaved } from "../targets_file/saved.ts";
import { SessionFolder } from "./folder.ts";

export interface SessionOptions {
  agent: Agent;
  env: Env;
  /** For the first mints. */
  deadline: Deadline;
  onTrouble(error: unknown): void;
}

/** Credentials that stay fresh for one command. Each program's `prepare` builds its part from these. */
export class ExecSession {
  readonly agent: Agent;
  readonly env: Env;
  readonly onTrouble: (error: unknown) => void;
  /** In memory where the machine allows. */
  readonly folder: SessionFolder;
  #deadline: Deadline;
  #folders: SessionFolder[];
  #stops: (() => void)[] = [];

  constructor({ agent, env, deadline, onTrouble }: SessionOptions) {
    this.agent = agent;
    this.env = env;
    this.onTrouble = onTrouble;
    this.#deadline = deadline;
    this.folder = new SessionFolder(
      [usableCacheDir(env) ?? [], "/dev/shm", this.#temporary].flat(),
    );
    this.#folders = [this.folder];
    this.#restoreUntilClosed();
  }

  /** What makes a helper use the same socket and cache as we do. */
  get agentFlags(): string[] {
    const { socket, cacheDir } = this.agent;
    return [
      ...socket.isNamed ? ["--socket", absolutePath(socket.path)] : [],
      ...cacheDir ? [] : ["--no-cache"],
    ];
  }

  /** The command that a tool runs for this target's credential. */
  helper(tool: string, target: Target): string[] {
    const path = this.folder.keep(`${tool}.json`, toByteText(formatSaved({ targets: [target] })));
    return [...helperCommand(tool, path), ...this.agentFlags];
  }

  /** Memory is often mounted so that nothing in it can run, so a program goes elsewhere. */
  keepProgram(name: string, content: string): string {
    const folder = new SessionFolder([this.#temporary]);
    this.#folders.push(folder);
    return folder.keep(name, content, 0o700);
  }

  /** Shows, before the command starts, that the agent can get a token for this target. */
  async mintFor({ aud, sub_claim: subClaim }: Target): Promise<void> {
    await getToken(this.agent, { aud, subClaim, deadline: this.#deadline });
  }

  /** A target's bearer token, with at least half its life left. */
  token(target: Target, request: Omit<TargetRequest, "agent" | "env">): Promise<Expiring<Token>> {
    return targetToken(target, { ...request, agent: this.agent, env: this.env, minTtlMs: "half" });
  }

  /** Keeps a target's bearer token in a file, and returns its path. */
  async keepToken(name: string, target: Target): Promise<string> {
    const { agent, onTrouble, folder } = this;
    const path = `${folder.path}/${name}`;
    const stop = await keepTokenFile(path, {
      agent,
      aud: target.aud,
      deadline: this.#deadline,
      onTrouble,
      obtain: async (_, { deadline }) => {
        const token = await this.token(target, { deadline });
        if (this.#folders.length > 0) folder.restore();
        return token;
      },
    });
    this.onClose(stop);
    return path;
  }

  onClose(cleanUp: () => void): void {
    this.#stops.push(cleanUp);
  }

  close(): void {
    for (const folder of this.#folders.splice(0)) folder.remove();
    for (const stop of this.#stops) attempt(stop);
  }

  get #temporary(): string {
    return this.env("TMPDIR") ?? "/tmp";
  }

  async #restoreUntilClosed(): Promise<void> {
    while (this.#folders.length > 0) {
      await sleep(SECOND);
      for (const folder of this.#folders) attempt(() => folder.restore());
    }
  }
}
