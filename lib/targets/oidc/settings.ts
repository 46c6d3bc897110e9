import type { Settings } from "../target.ts";

export const SETTINGS: Settings = {
  about: "A service that verifies the agent's own token.",
  keys: {},
};
