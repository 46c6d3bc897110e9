import { usageError } from "../../system/errors.ts";
import type { JsonObject } from "../../system/json.ts";
import type { Rule } from "../../verify/rule.ts";
import type { Block } from "./terraform.ts";

/** What `trust` knows of one kind of target. Its subcommand is built from this. */
export interface TrustKind<Options = Record<string, TrustOption<unknown>>> {
  brief: string;
  /** The flags that only this kind takes. */
  options: Options;
  examples: string[];
  /** The audience when none is given. A kind without one needs `--aud`. */
  usualAudience?(options: OptionValues<Options>): string;
  /** Whether `build` gives Terraform's resources too. */
  hasTerraform: boolean;
  build(request: TrustRequest, options: OptionValues<Options>): Trust;
}

export interface TrustOption<Value> {
  placeholder: string;
  brief: string;
  parse(typed: string): Value;
  isRepeatable?: true;
  /** The only values allowed. */
  values?: readonly string[];
}

type OptionValues<Options> = {
  [Name in keyof Options]?: Options[Name] extends TrustOption<infer Value>
    ? Options[Name] extends { isRepeatable: true } ? Value[] : Value
    : never;
};

/** Gives `build` the types of the options declared beside it. */
export function trustKind<Options extends Record<string, TrustOption<unknown>>>(
  kind: TrustKind<Options>,
): TrustKind {
  return kind as TrustKind;
}

/** Whom a cloud should let in. It names an owner, or says outright that it need not. */
export interface TrustRequest {
  issuer: string;
  aud: [string, ...string[]];
  /** Allowance for clocks that differ, for a cloud that lets it be set. */
  leewayMs: number;
  /** These must all hold. */
  required: Rule[];
  /** If there are any, one of these must hold as well. */
  alternatives: Rule[];
}

/** The cloud's side, and what to do with it. */
export interface Trust {
  document: object;
  /** The name under which `apply` expects the document to be saved. */
  fileName: string;
  /** Shell lines that apply the document. */
  apply: string[];
  /** The same as the document and those lines together. */
  terraform?: Block[];
  notes: string[];
  /** The agent's entry in `.cursor/identity.jsonc`, without its type. */
  target: JsonObject;
  /** What the agent can run with no such entry, if anything. */
  client?: string;
}

export const DEFAULT_NAME = "cursor-agent";

/** Narrow enough for every cloud at once. */
export const nameOption: TrustOption<string> = {
  placeholder: "NAME",
  brief: `What to call it (default ${DEFAULT_NAME})`,
  parse(typed) {
    if (/^[A-Za-z0-9][\w-]{2,63}$/.test(typed)) return typed;
    throw usageError("use 3 to 64 letters, digits, dashes and underscores");
  },
};

export const caFileOption: TrustOption<string> = {
  placeholder: "FILE",
  brief: "Have the server trust these PEM certificates for the issuer",
  parse: String,
};

export function cannotExpress(what: string, instead: string): Error {
  return usageError(`${what}, and a weaker rule will not be printed`, instead);
}

/** Refuses now what the cloud would refuse when it is applied. */
export function checkLengths(texts: string[], { what, max }: { what: string; max: number }): void {
  const long = texts.find((text) => text.length > max);
  if (long) throw usageError(`${what} may have ${max} characters, and this one has ${long.length}`);
}

export function oneOrList<T>(values: T[]): T | T[] {
  return values.length === 1 ? values[0]! : values;
}
