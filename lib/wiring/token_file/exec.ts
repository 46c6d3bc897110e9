import type { EnvChanges } from "../../system/env.ts";
import type { ExecSession } from "../exec/session.ts";
import type { Target } from "../../targets/target.ts";

export async function prepare(target: Target, session: ExecSession): Promise<EnvChanges> {
  return { CURSOR_ID_TOKEN_FILE: await session.keepToken("token", target) };
}
